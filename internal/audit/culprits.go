package audit

import (
	"cmp"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/internal/audit/tally"
	"github.com/lockbench/lockbench/results"
)

// nearStrike is how far from a reply a strike may be, and still be named beside it.
const nearStrike = 5 * time.Second

// tellCulprits puts a service's culprits into words. Unless the counts are final,
// it keeps only those whom no late write could clear.
func (a *Auditor) tellCulprits(o Outside, strikes []Strike, final bool) (told []results.Culprit) {
	for _, c := range o.Culprits {
		if !final && c.Kind != results.CulpritOversold && c.Kind != results.CulpritDuplicate {
			continue
		}
		saved := results.Culprit{Buyer: o.BuyerID(c.Person), Kind: c.Kind, Instance: c.Instance}
		saved.Text = "buyer " + saved.Buyer + " " + c.Told
		if c.Instance > 0 {
			saved.AtMs = results.Ms(c.At - a.Warmup)
			saved.Text += fmt.Sprintf(" instance %d at %s", c.Instance, brief(c.At-a.Warmup))
			number, when := a.strikeNear(a.Start + int64(c.At))
			if when != "" {
				saved.Strike = strikes[number].Kind
				saved.Text += fmt.Sprintf(", %s the %s", when, saved.Strike)
			}
		} else {
			saved.Text += " the service"
		}
		saved.Text += consequence(c)
		told = append(told, saved)
	}
	return told
}

// strikeNear finds the strike that is nearest to a time, and says how they relate.
func (a *Auditor) strikeNear(at int64) (number int32, when string) {
	nearest := int64(nearStrike)
	for _, s := range a.struck.strikes {
		distance := max(0, s.began-at, at-cmp.Or(s.ended, s.began))
		if distance >= nearest {
			continue
		}
		number = s.number
		nearest = distance
		gap := brief(time.Duration(s.began - at))
		when = gap.String() + " before"
		if gap < 0 {
			when = gap.Abs().String() + " after the start of"
		}
	}
	return number, when
}

func consequence(c tally.Culprit) string {
	switch c.Kind {
	case results.CulpritOversold:
		return ", when earlier buyers had already got every unit"
	case results.CulpritLostOrder:
		return ", and has no order"
	case results.CulpritLeaked:
		return ", and may have taken a unit without leaving an order"
	case results.CulpritUncancelled:
		return ", then cancelled, and still has an order"
	}
	if c.Orders == 0 {
		return ""
	}
	return ", and has " + plural(c.Orders, "order")
}
