package view

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

const maxBars = 30

// bars are the picture under a page's answer: two for each strategy.
func (v *view) bars(draw func([]*result) (document.Bars, [2][]document.Bar)) document.Block {
	if !v.compares() || len(v.races) == 0 {
		return nil
	}
	c := cmp.Or(v.decisive(), v.races[0])
	others := where(c.rows, func(r *result) bool { return !slices.Contains(c.ranked, r) })
	v.ranking.rank(others)
	slices.SortStableFunc(others, func(a, b *result) int { return worseFirst(b.Verdict, a.Verdict) })
	rows, note := display.FirstOf(slices.Concat(c.ranked, others), maxBars, "strategies")
	drawn, bars := draw(rows)
	for i, r := range rows {
		pair := [2]document.Bar{bars[0][i], bars[1][i]}
		drawn.Rows = append(drawn.Rows, document.BarRow{Name: r.Strategy, Verdict: VerdictCell(r), Bars: pair})
	}
	explain := func(class, meaning string) string {
		return when(has(bars[0], func(b document.Bar) bool { return strings.Contains(b.Class, class) }), meaning)
	}
	return group(drawn, document.Aside{display.Join(" ",
		when(c.conditions != "", "The bars show the results with "+c.conditions+"."), note,
		explain("parallel", "A pale bar is a strategy that takes no lock on the item."),
		explain("suspect", "A striped bar is a "+v.noun+" that was not safe."),
		explain("cut", "A torn bar is longer than the scale."))})
}

func saleBars(rows []*result) (document.Bars, [2][]document.Bar) {
	return document.Bars{Headings: [2]string{"Sales a second", "p99 latency"}},
		[2][]document.Bar{barsOf(rows, salesColumn.cell, true), barsOf(rows, p99Column.cell, false)}
}

func (s search) capacityBars(rows []*result) (document.Bars, [2][]document.Bar) {
	details := mapped(rows, func(r *result) document.Bar { return document.Bar{Text: orZero(r.Capacity).Detail} })
	return document.Bars{Headings: [2]string{"Capacity, in " + s.unit(), "Limited by"}},
		[2][]document.Bar{barsOf(rows, capacityCell, true), details}
}

// barsOf may cut the longest short: beside a sale without a lock, every lock's bar
// would be a sliver.
func barsOf(rows []*result, cell func(*result) document.Cell, mayCut bool) []document.Bar {
	value := func(r *result) float64 { return max(0, display.Sane(orZero(cell(r).Value))) }
	locks := where(withVerdict(rows, results.Safe), func(r *result) bool { return !r.LockFree })
	full := slices.Max(mapped(rows, value))
	bestLock := slices.Max(append(mapped(locks, value), 0))
	if mayCut && bestLock > 0 && full > 4*bestLock {
		full = 1.5 * bestLock
	}
	return mapped(rows, func(r *result) document.Bar {
		class := either(r.Verdict != results.Safe, "suspect", either(r.LockFree, "parallel", "locked"))
		share := math.Ceil(1000*display.Sane(min(value(r)/full, 1))) / 1000
		return document.Bar{Text: cell(r).Text, Class: class + when(value(r) > full, " cut"), Share: share}
	})
}
