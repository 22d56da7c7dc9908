package view

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

const maxBars = 30

// bars are the picture under a page's answer: two for each strategy.
func (v *view) bars() []document.Block {
	if v.hasTarget() {
		return []document.Block{v.targetTable()}
	}
	if !v.compares() || len(v.races) == 0 {
		return nil
	}
	c := cmp.Or(v.decisive(), v.races[0])
	others := where(c.rows, func(r *result) bool { return !slices.Contains(c.ranked, r) })
	slices.SortStableFunc(others, func(a, b *result) int { return cmp.Or(worseFirst(b.Verdict, a.Verdict), v.fasterFirst(a, b)) })
	rows, note := display.FirstOf(slices.Concat(c.ranked, others), maxBars, "strategies")
	drawn, score := document.Bars{Headings: [2]string{"Sales a second", "p99 latency"}}, func(r *result) float64 { return r.Summary.SalesPerSec }
	if v.isSearch() {
		drawn.Headings, score = [2]string{"Capacity, in " + v.capacityUnit(), "Limited by"}, gate.Capacity
	}
	first, cut := barsOf(rows, score, display.Number, true)
	second, _ := barsOf(rows, func(r *result) float64 { return r.Summary.P99Ms }, display.Ms, false)
	for i, r := range rows {
		if v.isSearch() {
			first[i].Text, second[i] = capacityCell(v, r).Text, document.Bar{Text: cmp.Or(orZero(r.Capacity).Detail, orZero(r.Capacity).LimitedBy)}
		}
		drawn.Rows = append(drawn.Rows, document.BarRow{Name: r.Strategy, Verdict: VerdictCell(r), Bars: [2]document.Bar{first[i], second[i]}})
	}
	has := func(class string) bool {
		return slices.ContainsFunc(first, func(b document.Bar) bool { return b.Share > 0 && strings.HasPrefix(b.Class, class) })
	}
	return []document.Block{drawn, document.Aside{display.Join(" ", when(c.conditions != "", "The bars show the results with "+c.conditions+"."), note)}, document.Hint{display.Join(" ",
		when(has("parallel"), "A pale bar is a strategy that takes no lock on the item."), when(has("suspect"), "A striped bar is a strategy that was not safe."),
		when(cut, "A torn bar is longer than the scale."))}}
}

// barsOf may cut the longest short: beside a sale without a lock, every lock's bar
// would be a sliver.
func barsOf(rows []*result, value func(*result) float64, spell func(float64) string, mayCut bool) (bars []document.Bar, cut bool) {
	var full, bestLock float64
	for _, r := range rows {
		full = max(full, display.Sane(value(r)))
		if r.Verdict == results.Safe && !r.LockFree {
			bestLock = max(bestLock, display.Sane(value(r)))
		}
	}
	if cut = mayCut && bestLock > 0 && full > 4*bestLock; cut {
		full = 1.5 * bestLock
	}
	return mapped(rows, func(r *result) document.Bar {
		v := display.Sane(value(r))
		b := document.Bar{Text: spell(v), Class: cmp.Or(when(r.Verdict != results.Safe, "suspect"), when(r.LockFree, "parallel"), "locked") + when(v > full, " cut")}
		if v > 0 {
			b.Share = math.Ceil(1000*min(v/full, 1)) / 1000
		}
		return b
	}), cut
}
