package servicecheck

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/audit/tally"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// A violation is what the service's own counts or replies show.
type violation struct {
	promise, evidence string
	// certain means that no late write can mend it.
	certain bool
}

// judge sets the play's violations, or says why its counts prove nothing.
func (p *play) judge(ctx context.Context) error {
	if err := p.revive(ctx); err != nil {
		return err
	}
	counts, err := p.count(ctx, p.mayMend)
	if err != nil {
		return err
	}
	p.balance, p.violations = counts.Balance, slices.Concat(p.miscounts(&counts.Balance), p.errors())
	if counts.Doubt != "" {
		if p.violations = slices.DeleteFunc(p.violations, func(v violation) bool { return !v.certain }); !counts.Irreparable {
			return untested(counts.Doubt)
		}
	}
	if len(p.violations) == 0 {
		p.violations = nil
	}
	return nil
}

// evidenceAgainst is empty if the play did not break the promise. Where something is certain,
// it leaves out the rest, for which nobody has waited.
func (p *play) evidenceAgainst(promise string) string {
	var certain, other string
	for _, v := range p.violations {
		if v.promise == promise && v.certain {
			certain = display.Join(" ", certain, v.evidence)
		} else if v.promise == promise {
			other = display.Join(" ", other, v.evidence)
		}
	}
	return cmp.Or(certain, other)
}

// mayMend tells whether waiting for late writes could change what is found.
func (p *play) mayMend(b *tally.Balance) bool {
	all := p.miscounts(b)
	return b.Agrees() || slices.ContainsFunc(all, func(v violation) bool {
		return !p.proven[v.promise] && !slices.ContainsFunc(all, func(other violation) bool { return other.promise == v.promise && other.certain })
	})
}

// promiseOf is the promise that a violation of another counts against in this scene.
func (p *play) promiseOf(promise string) string {
	if p.scene == crashing {
		return crash
	}
	return promise
}

func (p *play) miscounts(b *tally.Balance) (all []violation) {
	add := func(count int64, promise string, certain bool, format string, values ...any) {
		if promise = p.promiseOf(promise); count > 0 && p.wanted(promise) {
			all = append(all, violation{promise, fmt.Sprintf(format, values...), certain && b.Irreparable})
		}
	}
	who := func(kind string) string {
		if i := slices.IndexFunc(b.Culprits, func(c tally.Culprit) bool { return c.Kind == kind }); i >= 0 {
			return fmt.Sprint("Buyer ", b.Culprits[i].Person)
		}
		return "A buyer"
	}
	if units := b.Stock.Units; units != nil {
		add(b.Oversold, stock, true, "The stock was %s, and %d were sold.", display.Count(*units, "unit"), *units+b.Oversold)
		var left []string
		for _, place := range b.Stock.Left {
			left = append(left, fmt.Sprint(place))
		}
		add(b.LostUpdates+b.Leaked, stock, false, "The stock went from %d to %s, but there %s.", *units, display.List(left, len(left)), thereAre(b.Orders))
	}
	twice, has := who(results.CulpritDuplicate), fmt.Sprintf("has %d orders.", b.Duplicates+1)
	if !b.Counted && len(b.Stock.Left) == 0 {
		has = "was told sold both times. If that is one order, give --list-orders to show it."
	}
	switch {
	case p.scene == doubleClick:
		add(b.Duplicates, oneEach, true, "%s clicked twice and %s", twice, has)
	case p.scene == crashing && len(p.calls) > 1:
		add(b.Duplicates, crash, true, "%s got no answer, asked again, and %s", twice, has)
	case p.OneEach:
		add(b.Duplicates, oneEach, true, "%s ordered once and %s", twice, has)
	default:
		add(b.Duplicates, replies, true, "%s ordered once and %s", twice, has)
	}
	add(b.LostOrders, replies, false, "%s was told sold and has no order.", who(results.CulpritLostOrder))
	if p.scene != crashing {
		add(b.Unconfirmed, replies, false, "%s was refused and has an order.", who(results.CulpritUnconfirmed))
		add(b.Uncancelled, replies, false, "%s was told that the order was cancelled, and still has it.", who(results.CulpritUncancelled))
	}
	return all
}

func thereAre(orders int64) string {
	switch orders {
	case 0:
		return "is no order"
	case 1:
		return "is 1 order"
	}
	return fmt.Sprintf("are %d orders", orders)
}

// A usualReply is one that matches no pattern, and that the second buyer of a scene gets
// even when nothing races, such as "your cart is empty". It is no race's doing.
type usualReply struct {
	scene        *scene
	sameInstance bool
	step         string
	status       int
}

func (p *play) asUsual(result httpshop.Result) usualReply {
	return usualReply{p.scene, p.sameInstance, result.Step, result.Status}
}

// errors are those in which a race ended.
func (p *play) errors() (all []violation) {
	if p.scene == crashing || !p.wanted(replies) {
		return nil
	}
	for i, c := range p.calls {
		switch result := c.result; {
		case result.Err == nil || p.usual[p.asUsual(result)]:
		case p.point == nil:
			if p.usual[p.asUsual(result)] = true; !p.repeats {
				p.doubt(fmt.Sprintf("in %s, where nothing races, %s. Give a pattern that matches this reply", p.experiment, p.describe(result)), replies)
			}
		case p.hungUp: // the service's own timeout met the hold, with or without a second buyer
		default:
			all = append(all, violation{promise: replies, certain: true, evidence: fmt.Sprintf(
				"The race ended in an error for the %s: %s. If that reply means \"try again\", match it with --again or --again-status.", strings.TrimPrefix(p.sides[i], "the "), p.describe(result))})
		}
	}
	return all
}

// describe says what a buyer was told.
func (s *search) describe(result httpshop.Result) string {
	switch {
	case result.Err != nil && result.Sample != "":
		return fmt.Sprintf("%v (%q)", result.Err, display.Clip(result.Sample, 120))
	case result.Err != nil:
		return result.Err.Error()
	}
	return "the answer was " + s.answer(result)
}

func (s *search) answer(result httpshop.Result) string {
	switch {
	case result.Err != nil && result.Status != 0:
		return fmt.Sprint("an error, status ", result.Status)
	case result.Err != nil:
		return "none"
	case !result.Ended:
		return "cancelled"
	case s.Shop.AnyReply:
		return "accepted"
	}
	return map[workload.Outcome]string{workload.Sold: "sold", workload.SoldOut: "sold out", workload.Limit: "only one each"}[result.Outcome]
}
