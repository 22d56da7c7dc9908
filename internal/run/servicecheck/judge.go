package servicecheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/audit/tally"
	"github.com/lockbench/lockbench/internal/run/search"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

// A violation is what the service's own data, counts or replies show.
type violation struct {
	// key tells apart those of a promise that each get a finding.
	promise, key, evidence string
	// certain means that no late write can mend it.
	certain bool
}

func (v violation) isMiscount() bool { return v.promise != invariants }

// judge sets the violations of a race. What needs other runs of the service comes last.
func (p *play) judge() error {
	err := p.judgeState()
	if err == nil && !slices.ContainsFunc(p.violations, violation.isMiscount) {
		err = p.judgeUncountedStock()
	}
	if err == nil && p.wanted(replies) {
		err = p.judgeReplies()
	}
	if err == nil && p.compares && p.open(serial, p.pair()) && p.point != nil {
		err = p.judgeSerial()
	}
	return err
}

// judgement joins the evidence against each promise. Where something is certain, it leaves out
// the rest, for which nobody has waited.
func (p *play) judgement() (j search.Judgement) {
	j.Missed = p.missed
	for _, v := range p.violations {
		key, evidence := v.promise+v.key, map[bool]string{}
		for _, other := range p.violations {
			if other.promise+other.key == key {
				evidence[other.certain] = display.Join(" ", evidence[other.certain], other.evidence)
			}
		}
		if !slices.ContainsFunc(j.Violations, func(old search.Violation) bool { return old.Key == key }) {
			j.Violations = append(j.Violations, search.Violation{
				Promises: []string{v.promise}, Key: key, Evidence: cmp.Or(evidence[true], evidence[false]),
			})
		}
	}
	return j
}

// judgeState sets the violations that the invariants and the counts show, or says why the counts prove nothing.
func (p *play) judgeState() error {
	if err := p.revive(); err != nil {
		return err
	}
	counts, err := p.count(p.mayMend)
	if err != nil {
		return err
	}
	p.violations = p.miscounts(&counts.Balance)
	if counts.Doubt != "" {
		if !counts.Irreparable {
			return search.Untested(counts.Doubt)
		}
		p.violations = slices.DeleteFunc(p.violations, func(v violation) bool { return !v.certain })
	}
	return p.judgeInvariants()
}

func (p *play) judgeInvariants() error {
	breaches, err := p.Breaches(p.ctx, p.data)
	isNews := func(b service.Breach) bool { return p.open(invariants, b.Name) }
	if p.settling > 0 && slices.ContainsFunc(breaches, isNews) { // a late write may mend it
		p.awaitQuiet(p.recording, p.Patience.Still)
		breaches, err = p.Breaches(p.ctx, p.data)
	}
	if err != nil {
		return untested("%v", err)
	}
	for _, b := range breaches {
		evidence := fmt.Sprintf("The invariant %q returns a row.", b.Name)
		if p.ownsServers {
			row := p.shown("", strings.Join(b.Row, ", "))
			evidence = fmt.Sprintf("The invariant %q returns the row (%s).", b.Name, row)
		}
		if p.wanted(invariants) {
			p.violations = append(p.violations, violation{invariants, b.Name, evidence, true})
		}
		if p.crashes && p.wanted(crash) && !p.brokenAnyway[b.Name] {
			p.violations = append(p.violations, violation{crash, "", evidence, true})
		}
		p.brokenAnyway[b.Name] = p.brokenAnyway[b.Name] || p.held == nil
	}
	return nil
}

// mayMend tells whether waiting for late writes could change what is found.
func (p *play) mayMend(b *tally.Balance) bool {
	all := p.miscounts(b)
	return b.Agrees() || !p.impatient && slices.ContainsFunc(all, func(v violation) bool {
		certain := func(other violation) bool { return other.promise == v.promise && other.certain }
		return !p.proven[v.promise] && p.open(v.promise, "") && !slices.ContainsFunc(all, certain)
	})
}

// promiseOf is the promise that a violation of another counts against in this scene.
func (p *play) promiseOf(promise string) string {
	if p.crashes {
		return crash
	}
	return promise
}

func (p *play) miscounts(b *tally.Balance) (all []violation) {
	add := func(count int64, promise string, certain bool, format string, values ...any) {
		promise = p.promiseOf(promise)
		if count > 0 && p.wanted(promise) {
			all = append(all, violation{promise, "", fmt.Sprintf(format, values...), certain && b.Irreparable})
		}
	}
	who := func(kind string) string {
		if i := slices.IndexFunc(b.Culprits, func(c tally.Culprit) bool { return c.Kind == kind }); i >= 0 {
			return fmt.Sprint("Buyer ", b.Culprits[i].Person)
		}
		return "A buyer"
	}
	unbalances := func(a action) bool { return p.scripts[a] != nil && p.scripts[a].unbalances }
	if units := b.Stock.Units; units != nil && !slices.ContainsFunc(p.actions[:], unbalances) {
		add(b.Oversold, stock, true, "The stock was %s, and %d were sold.",
			display.Count(*units, "unit"), *units+b.Oversold)
		astray := b.LostUpdates
		if !p.operates() { // a purchase that an operation interrupts may keep its unit
			astray += b.Leaked
		}
		add(astray, stock, false, "--count-stock went from %d to %s, but the orders are %d.",
			*units, stockLeft(b.Stock.Left), b.Orders)
	}
	twice, has := who(results.CulpritDuplicate), fmt.Sprintf("has %d orders.", b.Duplicates+1)
	switch {
	case p.crashes && len(p.calls) > 1:
		add(b.Duplicates, crash, true, "%s got no answer, asked again, and %s", twice, has)
	case p.clicksTwice() && !p.crashes:
		add(b.Duplicates, oneEach, true, "%s clicked twice and %s", twice, has)
		if p.toldSoldTwice() {
			all = append(all, violation{oneEach, "", "A buyer clicked twice and was told sold both times. " +
				"If that is one order, give --list-orders to show it.", true})
		}
	case p.OneEach:
		add(b.Duplicates, oneEach, true, "%s ordered once and %s", twice, has)
	case !p.operates(): // an operation may be a way to order
		add(b.Duplicates, replies, true, "%s ordered once and %s", twice, has)
	}
	add(b.LostOrders, replies, false, "%s was told sold and has no order.", who(results.CulpritLostOrder))
	if !p.crashes {
		add(b.Unconfirmed, replies, false, "%s was refused and has an order.", who(results.CulpritUnconfirmed))
		add(b.Uncancelled, replies, false, "%s was told that the order was cancelled, and still has it.",
			who(results.CulpritUncancelled))
	}
	return all
}

func stockLeft(places []int64) string {
	var left []string
	for i, units := range places {
		if len(places) == 1 {
			return fmt.Sprint(units)
		}
		left = append(left, fmt.Sprintf("%d (number %d)", units, i+1))
	}
	return display.List(left, len(left))
}

// toldSoldTwice stands in for a count of the orders. Two clicks that left the data as one does made one order.
func (p *play) toldSoldTwice() bool {
	if p.Counted() || !p.wanted(oneEach) || p.name != "double-click" ||
		slices.ContainsFunc(p.calls, func(c *call) bool { return c.result.Outcome != workload.Sold }) {
		return false
	}
	once := p.scripts[p.actions[0]].ending
	moreRows := func(f field) bool { return f.column == "" }
	return !p.compares || slices.ContainsFunc(
		p.lens.differences(ending{changes: p.ending.changes}, ending{changes: once.changes}), moreRows)
}

// sellOut lets people buy a stock that is not counted, until one too many has been served.
func (s *sale) sellOut() (err error) {
	if units := s.counter.Units(); units != nil && s.CountStock == nil {
		_, _, err = s.buyAll(*units + 1)
	}
	return err
}

// judgeUncountedStock shows what became of such a stock: one buyer too many is served, or one too few.
// Data that has been sold out before would be sold out the same way again.
func (p *play) judgeUncountedStock() error {
	units, promise := p.counter.Units(), p.promiseOf(stock)
	strict := *p.lens
	strict.ignore = nil // it may cover the stock
	same := func(old ending) bool { return strict.differences(old, p.ending) == nil }
	if units == nil || p.CountStock != nil || !p.wanted(promise) ||
		slices.ContainsFunc(p.soldOut[p.lineup], same) {
		return nil
	}
	breaches := p.violations
	err := cmp.Or(p.sellOut(), p.judgeState())
	if len(breaches) > 0 { // they stand, whatever selling out does to the data
		p.violations = slices.Concat(breaches, only(p.violations, violation.isMiscount))
		err = p.search.Excuse(err, promise)
	}
	if err != nil || len(p.violations) > len(breaches) {
		return err
	}
	if p.restores && !p.crashes {
		p.soldOut[p.lineup] = append(p.soldOut[p.lineup], p.ending)
	}
	if !p.countsOrders() || p.operates() {
		return nil
	}
	counts, err := p.count(p.mayMend)
	if err == nil && counts.Orders < *units {
		p.search.Doubt(fmt.Sprintf("after %s, only %d of %d units could be sold. Give --count-stock, so that "+
			"lockbench can tell whether the others are lost", p.experiment, counts.Orders, *units), promise)
	}
	return err
}

// judgeReplies blames the race for an error, or a sold-out, that no serial order gives.
func (p *play) judgeReplies() error {
	for side, c := range p.calls {
		result, evidence := c.result, ""
		usual := func(run *play) bool {
			return slices.ContainsFunc(run.calls, func(other *call) bool {
				same := other.result.Outcome == result.Outcome && other.result.Status == result.Status
				return same && other.result.Step == result.Step
			})
		}
		inexcusable := c.fails() && p.operates() // even where a serial order fails too
		switch {
		case p.hungUp: // the service's own timeout met the hold, with or without a race
		case inexcusable || result.Err != nil && result.Status/100 != 4:
			evidence = fmt.Sprintf("It ended in an error for %s: %s. If that reply means \"try again\", "+
				"match it with again or again-status.", p.called(side), p.describe(result))
		case result.Outcome == workload.SoldOut && c.buys() && !p.AnyReply && p.actions[0].units != 1 && !p.onePerson:
			evidence = fmt.Sprintf("There was enough for both, and yet %s was told sold out.", p.called(side))
		}
		if p.point == nil && result.Err != nil && !p.onePerson && !p.operates() {
			p.search.Doubt(fmt.Sprintf("in %s, where nothing races, %s. Give a pattern that matches this reply",
				p.experiment, p.describe(result)), replies)
		}
		if evidence == "" || !p.open(replies, "") {
			continue
		}
		if !inexcusable {
			excused, err := p.anyOrder(usual)
			if err != nil {
				return err
			}
			if excused {
				continue
			}
		}
		p.violations = append(p.violations, violation{replies, "", evidence, true})
	}
	return nil
}
