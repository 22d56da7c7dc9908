package audit

import (
	"cmp"
	"fmt"

	"github.com/lockbench/lockbench/internal/audit/tally"
	"github.com/lockbench/lockbench/results"
)

// Outside is what can be learnt of a service that keeps its own counts.
type Outside struct {
	tally.Counts
	// BuyerID gives what filled {buyer} for a person.
	BuyerID func(person int64) string
	// RowsUsedUp is the number of rows of a buyers file that ran out, or zero.
	RowsUsedUp int64
	Stoppages  []Stoppage
	// Invariants means that the flow has some.
	Invariants bool
	// Warning may be empty.
	Warning string
}

// A serviceJudge gives the verdict on a service.
type serviceJudge struct {
	Outside
	setup Setup
	trial *results.Trial
	// unmatched counts the replies that no pattern or status claimed.
	unmatched int64
	cancelled bool
	// forgetful names a server that may have lost data in a strike.
	forgetful string
}

// judgeService fills in a service's counts, and gives its verdict.
func (a *Auditor) judgeService(trial *results.Trial, after Ending) (results.Verdict, string) {
	s := serviceJudge{Outside: *after.Outside, setup: a.Setup, trial: trial, unmatched: after.Unmatched,
		cancelled: a.contest.cancelled, forgetful: after.struckStore()}
	// If the sale broke off, its history may lack the end. A list with strangers in
	// it may have other ids than those of {buyer}.
	final := after.Spoiled == "" && s.Doubt == "" && s.Strangers == 0
	s.fillCounts(final || s.Irreparable)
	switch {
	case final && (!s.Agrees() || s.Broken != ""):
		trial.Culprits = a.tellCulprits(s.Outside, after.Strikes, true)
		return results.Unsafe, sentence(s.Broken, s.Describe()) + s.howLongWaited()
	case s.Irreparable:
		trial.Culprits = a.tellCulprits(s.Outside, after.Strikes, false)
		return results.Unsafe, sentence(s.DescribeEarly(), s.Broken)
	}
	doubt := cmp.Or(after.Spoiled, s.Doubt, s.unreadable(), s.Unexplained(), s.wentWithout(), s.blindness(),
		judgeStoppages(s.Stoppages))
	if doubt != "" {
		return results.Inconclusive, doubt
	}
	return results.Safe, s.notCovered()
}

// notCovered says what a safe verdict leaves open.
func (s *serviceJudge) notCovered() string {
	var gaps []string
	if s.Invariants {
		gaps = append(gaps, "no invariant returned a row")
	}
	if !s.Counted {
		gaps = append(gaps, "the orders were not looked at, so a lost order could not have shown: give --list-orders")
	}
	if len(s.Stock.Left) == 0 {
		gaps = append(gaps, "the stock was not counted, so a leaked unit or a lost update could not have shown: "+
			"give --count-stock")
	}
	if s.Held > 0 {
		gaps = append(gaps, "the stock lacks "+plural(s.Held, "unit")+" that buyers who walked away may hold, "+
			"so a leak of as many could not have shown")
	}
	if s.TakenBack > 0 {
		gaps = append(gaps, "the operations are taken to have given back the "+plural(s.TakenBack, "order")+
			" of those who ran them")
	}
	if resold := s.Resold(); resold > 0 {
		gaps = append(gaps, plural(resold, "buyer")+" beyond the stock bought what others gave back, so an oversell "+
			"of as many could not have shown: also run a sale in which nobody gives a unit back")
	}
	if s.setup.Limits && !s.setup.repeats() {
		gaps = append(gaps, "nobody asked twice, so the limit of one each was not tested: run a rush with --clicks 2")
	}
	return sentence(gaps...)
}

// fillCounts leaves out what late writes could mend, unless mendable is set.
func (s *serviceJudge) fillCounts(mendable bool) {
	t := s.trial
	t.Sold = s.Orders
	if s.Watched > 0 {
		t.CountsWatchedMs = new(results.Ms(s.Watched))
	}
	if s.Stock.Units != nil {
		t.Oversold = &s.Oversold
	}
	if s.Listed || s.setup.repeats() {
		t.Duplicates = &s.Duplicates
	}
	if s.Counted && mendable && !s.setup.Silent {
		t.LostOrders = &s.LostOrders
	}
	if len(s.Stock.Left) > 0 {
		t.StockLeft = &s.Stock.Left[0]
		if mendable {
			t.LostUpdates = &s.LostUpdates
			t.Leaked = &s.Leaked
		}
	}
	answers := t.Outcomes.SoldOut
	if s.setup.Silent {
		// Which of the answers were sales is not known, only how many.
		t.Outcomes.Sold = max(0, min(t.Sold, answers))
		t.Outcomes.SoldOut -= t.Outcomes.Sold
		t.SalesPerSec = t.AnswersPerSec * float64(t.Outcomes.Sold) / float64(max(1, answers))
		t.StockCurve = nil
	}
}

func (s *serviceJudge) howLongWaited() string {
	if s.Pending != 0 {
		return fmt.Sprintf("; --count-pending still printed %d after %v, so that work is stuck", s.Pending,
			brief(s.Watched))
	}
	if s.Irreparable || s.setup.AsksPending {
		return ""
	}
	return fmt.Sprintf("; the counts were watched for %v, so if the service writes even later than that, "+
		"give --settle or --count-pending", brief(s.Watched))
}

// unreadable says why the replies or the list cannot be taken at their word.
func (s *serviceJudge) unreadable() string {
	t := s.trial
	unknown := t.Outcomes.Unknown
	switch {
	case s.Strangers > 0:
		return "--list-orders lists " + plural(s.Strangers, "order") + " of buyers who sent no request in this sale: " +
			"it must print each order's {buyer}, and no other id"
	case !s.setup.Silent && 10*s.unmatched > t.Attempts:
		return fmt.Sprintf("%d of %d replies matched none of the patterns and statuses, "+
			"so it is not known what those buyers were told. Compare --sold, --sold-out and --limit with the samples "+
			"of these replies, or fix the errors that they show", s.unmatched, t.Attempts)
	case unknown > 0 && !s.Listed && t.Sold > 0:
		return plural(unknown, "request") + " got no clear answer, so a lost order could hide in the counts: " +
			"give --list-orders, or match every reply with a pattern or a status"
	case t.Sold == 0 && unknown > 0:
		return "nothing was sold, and " + plural(unknown, "request") + " got no clear answer: " +
			"see the errors for the cause"
	case t.Outcomes.Abandoned == t.Attempts && t.Attempts > 0:
		return "every buyer walked away, so nothing was sold: lower leave"
	case t.Sold == 0 && t.Outcomes.Sold == 0:
		return "nothing was sold: if the service had sold out already, give --before a command that resets it"
	case s.RowsUsedUp > 0:
		return fmt.Sprintf("the %d rows of --buyers ran out before the end of the sale: "+
			"add rows, or set the pace with --rate", s.RowsUsedUp)
	}
	return ""
}

// wentWithout describes buyers who went without an order while units were left.
func (s *serviceJudge) wentWithout() string {
	if early := s.SoldOutEarly(s.setup.Items); early != "" {
		return early + ". Either --stock or --sold-out is wrong, or the service turns buyers away while it has units"
	}
	switch {
	case s.RanOut:
	case s.TurnedAway > 0 && s.setup.Silent:
		return fmt.Sprintf("%d of %d buyers were answered and have no order, though the stock has not run out. "+
			"Their requests may still be in a queue, or lost: give --count-pending or --settle, "+
			"or patterns that tell the replies apart", s.TurnedAway, s.People)
	case s.TurnedAway > 0:
		return fmt.Sprintf("%d of %d buyers were told that they already have an order, but have none from this sale, "+
			"and the stock has not run out. Either --limit matches other replies too, --before does not make the "+
			"service forget earlier buyers, or the service turns new buyers away", s.TurnedAway, s.People)
	case 2*s.Unanswered > s.People && !s.setup.During:
		return fmt.Sprintf("%d of %d buyers met only errors, so the service was hardly tested: "+
			"fix the cause of the errors first", s.Unanswered, s.People)
	}
	return ""
}

// blindness says why an unsafe service would have looked no different. Invariants stand in for a count of a stock
// that never ran out. Nothing tells whether any of them would see an oversell.
func (s *serviceJudge) blindness() string {
	lastUnitMatters := s.Contested || s.setup.mustRunOut()
	stockCounted := len(s.Stock.Left) > 0
	switch {
	case s.setup.Silent && !s.Listed && s.setup.repeats() && s.Orders < s.People:
		return "neither the replies nor a count of the orders can show that a person bought twice: give --list-orders"
	case s.Stock.Units == nil && (!s.Invariants || lastUnitMatters):
		return "the stock is not known, so an oversell could not have shown: give --stock or --count-stock"
	case s.setup.Items > 1 && lastUnitMatters && (s.Stock.PerItem == 0 || s.setup.Silent && !s.Listed):
		return "only the total over all items is known, so one item's oversell could hide behind another's unsold " +
			"units: give each item the same stock and name it in --stock, " +
			"and give --list-orders if the replies do not tell who bought"
	case s.setup.Cancel > 0 && !s.cancelled:
		return "no cancel was confirmed, so --cancel tested nothing: see the errors of the steps under cancel"
	case s.setup.Cancel > 0 && !stockCounted:
		return "the stock was not counted, so a cancelled unit that never came back could not have shown: " +
			"give --count-stock"
	case s.forgetful != "" && !s.Counted && !stockCounted:
		return s.forgetful + " was struck, but nothing was counted, so an order that it lost could not have shown: " +
			"give --list-orders"
	case !stockCounted && !lastUnitMatters && !s.Invariants:
		return "the stock neither ran out nor was counted, so an oversell could not have shown: give --count-stock, " +
			"or send more buyers than there are units"
	}
	return ""
}

// mustRunOut tells whether the sale is all about its last unit.
func (s Setup) mustRunOut() bool { return !s.steady() && !s.During }

// lastUnitUncontested says why a rush against a service proves too little, if it does.
func (a *Auditor) lastUnitUncontested(o *Outside) string {
	if o == nil || o.Stock.Units == nil || o.Contested || !a.mustRunOut() {
		return ""
	}
	return fmt.Sprintf("nobody competed for the last unit, so an oversell could not have shown: %s bought %d of %s. "+
		"Send more buyers than there are units",
		plural(o.People, "buyer"), o.Orders, plural(*o.Stock.Units, "unit"))
}
