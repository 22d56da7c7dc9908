package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lockbench/lockbench/results"
)

// Outside is what can be learnt of a service that keeps its own counts.
type Outside struct {
	// StockKnown means that Setup.Stock is each item's stock at the start.
	StockKnown bool
	// Silent means that the replies do not tell what happened. Each came as sold out.
	Silent bool
	// These are over all items, from the user's commands; nil without them.
	StockBefore, StockAfter, Orders *int64
	// Listed has the person of each order, sorted. It is nil without --list-orders.
	Listed []int64

	// Unread means that the counting failed, and Moving that the counts never stood still.
	Unread, Moving bool
	// RowsUsedUp is the number of rows of a buyers file that ran out, or zero.
	RowsUsedUp int64
	Stoppages  []Stoppage
}

// A serviceAudit sets what a service told its buyers against what it has.
type serviceAudit struct {
	*Auditor
	Outside
	trial *results.Trial
	// told is as the replies came, also where they are Silent.
	told   results.Outcomes
	census census
	// counted means that the service gave its number of orders.
	counted bool
}

// judgeService fills in a service's counts, and gives its verdict.
func (a *Auditor) judgeService(trial *results.Trial, after Ending) (verdict results.Verdict, evidence string, warnings []string) {
	s := serviceAudit{Auditor: a, Outside: *after.Outside, trial: trial, told: trial.Outcomes}
	s.census = a.replies.census(s.Listed)
	s.countOrders()
	s.countStock()
	stoppageDoubt, warnings := judgeStoppages(s.Stoppages)
	if damage := s.damage(after.Spoiled == ""); damage != "" {
		return results.Unsafe, damage, warnings
	}
	if doubt := cmp.Or(after.Spoiled, s.doubt(), s.blindness(), stoppageDoubt); doubt != "" {
		return results.Inconclusive, doubt, warnings
	}
	return results.Safe, "", warnings
}

func (s *serviceAudit) countOrders() {
	t := s.trial
	t.Sold, s.counted = s.told.Sold, s.Listed != nil || s.Orders != nil
	switch {
	case s.Listed != nil:
		t.Sold, t.LostOrders = int64(len(s.Listed)), &s.census.lostOrders
		t.Duplicates = new(max(s.census.duplicates, s.replies.duplicates))
	case s.Orders != nil:
		t.Sold, t.LostOrders = *s.Orders, new(max(0, s.told.Sold-s.replies.duplicates-*s.Orders))
	}
	if s.Listed == nil && s.setup.Clicks > 1 {
		t.Duplicates = new(max(s.replies.duplicates, t.Sold-s.census.people))
	}
	if s.Silent {
		// Which of the answers were sales is not known, only how many.
		t.Outcomes.Sold = max(0, min(t.Sold, s.told.SoldOut))
		t.Outcomes.SoldOut -= t.Outcomes.Sold
		t.SalesPerSec = t.AnswersPerSec * float64(t.Outcomes.Sold) / float64(max(1, s.told.SoldOut))
		t.LostOrders, t.StockCurve = nil, nil
	}
}

// stock is the number of units at the start, over all items.
func (s *serviceAudit) stock() (units int64, known bool) {
	if s.StockKnown {
		return s.setup.Stock * int64(s.setup.Items), true
	}
	return value(s.StockBefore), s.StockBefore != nil
}

func (s *serviceAudit) countStock() {
	t := s.trial
	t.StockLeft = s.StockAfter
	// A sale that the service announced stands, whether or not it has the order.
	if units, known := s.stock(); known {
		var byItem int64
		for _, it := range s.items {
			if s.StockKnown {
				byItem += max(0, it.sold-s.setup.Stock)
			}
		}
		t.Oversold = new(max(byItem, t.Sold-units))
	}
	if s.StockAfter != nil {
		t.LostUpdates = new(max(0, t.Sold-(*s.StockBefore-*s.StockAfter)))
	}
}

// damage describes what is proven wrong. Unless the sale ran to its end and the
// counts stood still, that is only what later orders could not put right.
func (s *serviceAudit) damage(whole bool) string {
	t := s.trial
	proven := results.Trial{Oversold: t.Oversold, Duplicates: t.Duplicates}
	if !whole || s.Moving || s.Unread || s.census.strangers > 0 {
		return describeDamage(proven, "")
	}
	proven.LostUpdates = t.LostUpdates
	perhaps := s.told.Unknown
	if s.Silent {
		perhaps += s.told.SoldOut
	}
	var mismatch string
	switch {
	case value(t.LostOrders) > 0:
		mismatch = fmt.Sprintf("%s lost: %s, and the count had stood still for 3 s (if orders take longer, give --settle)",
			plural(*t.LostOrders, "order"), toldMismatch(t.Sold, s.told.Sold))
	case s.counted && t.Sold > s.told.Sold+perhaps && s.Silent:
		mismatch = fmt.Sprintf("%s stored for %s", plural(t.Sold, "order"), plural(perhaps, "request"))
	case s.counted && t.Sold > s.told.Sold+perhaps:
		mismatch = toldMismatch(t.Sold, s.told.Sold)
	case s.census.refusedWithOrder > 0 && !s.Silent:
		mismatch = plural(s.census.refusedWithOrder, "order") + " stored for buyers who were refused"
	case s.StockAfter != nil && *s.StockBefore-*s.StockAfter > t.Sold+s.told.Unknown:
		mismatch = fmt.Sprintf("the stock fell by %d for %s", *s.StockBefore-*s.StockAfter, plural(t.Sold, "order"))
	}
	return describeDamage(proven, mismatch)
}

// doubt says why the counts cannot be taken at their word.
func (s *serviceAudit) doubt() string {
	t := s.trial
	units, known := s.stock()
	early := s.soldOutEarly()
	switch {
	case s.Unread:
		return "the service could not be counted"
	case s.Moving:
		return "the service's counts were still changing after 30 s: give --settle the time that it needs"
	case s.census.strangers > 0:
		return "--list-orders has " + plural(s.census.strangers, "order") + " of buyers who sent no request in this sale: it must print {buyer}, and no other id"
	case s.Listed != nil && s.Orders != nil && *s.Orders != t.Sold:
		return fmt.Sprintf("--count-orders gives %d and --list-orders %d: they must count the same orders", *s.Orders, t.Sold)
	case s.told.Unknown > 0 && s.Listed == nil && t.Sold > 0:
		return plural(s.told.Unknown, "request") + " got no clear answer, so the counts cannot be checked: match every reply with a pattern or a status, or give --list-orders"
	case t.Sold == 0 && s.told.Unknown > 0:
		return "nothing was sold, and " + plural(s.told.Unknown, "request") + " got no clear answer"
	case t.Sold == 0:
		return "nothing was sold: if the service has sold out already, give --before a command that resets it"
	case early != "":
		return early
	case s.RowsUsedUp > 0:
		return fmt.Sprintf("the %d rows of --buyers ran out before the sale's end: add rows, or set the pace with --rate", s.RowsUsedUp)
	case 2*s.census.unanswered > s.census.people && (!known || t.Sold < units) && t.During == "" && len(t.Struck) == 0:
		return fmt.Sprintf("%d of %d buyers met only errors, so the service was hardly tried", s.census.unanswered, s.census.people)
	}
	return ""
}

// soldOutEarly is set if buyers were told sold out while there should have been
// units. Then the stock was not what lockbench took it for, or units were held back.
func (s *serviceAudit) soldOutEarly() string {
	units, known := s.stock()
	if s.Silent || !known || s.told.SoldOut == 0 {
		return ""
	}
	const remedy = ": correct --stock or --sold-out, or else the service turns buyers away while it has units"
	if s.setup.Items == 1 && s.trial.Sold < units {
		return fmt.Sprintf("buyers were told sold out, but only %d of %d units were sold%s", s.trial.Sold, units, remedy)
	}
	for _, id := range slices.Sorted(maps.Keys(s.replies.soldOutAt)) {
		if it := s.items[id]; s.StockKnown && s.setup.Items > 1 && it.sold+it.unknown < s.setup.Stock {
			return fmt.Sprintf("buyers were told that item %d was sold out, but only %d of its %d units were sold%s", id, it.sold, s.setup.Stock, remedy)
		}
	}
	if n := s.replies.soldAfterSoldOut; n > 0 {
		return plural(n, "unit") + " went to buyers who came after others had been told sold out" + remedy
	}
	return ""
}

// blindness says why an unsafe service would have looked no different.
func (s *serviceAudit) blindness() string {
	t := s.trial
	units, known := s.stock()
	ranOut := known && t.Sold >= units && s.census.people > units || !s.Silent && s.told.SoldOut > 0
	switch {
	case s.Silent && s.Listed == nil && s.setup.Clicks > 1 && t.Sold < s.census.people:
		return "neither the replies nor a count can show a duplicate here: give --list-orders"
	case s.StockAfter != nil:
		return ""
	case !known && s.setup.Clicks > 1 && s.Listed != nil:
		return "nobody bought twice, but an oversell could not show: give --stock or --count-stock"
	case !known:
		return "there is nothing to judge the service by: give --stock or --count-stock"
	case !ranOut:
		return "no buyer was told sold out, so an oversell could not show: send more buyers than units, or give --count-stock"
	}
	return ""
}
