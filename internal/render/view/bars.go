package view

import (
	"cmp"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
)

const maxBars = 30

// bars are the picture under a page's answer: one for each strategy and column, the winner's first.
func (v *view) bars(columns ...column) block {
	if !v.compares() || len(v.races) == 0 {
		return nil
	}
	c := cmp.Or(v.decisive(), v.races[0])
	others := without(c.rows, c.ranked...)
	v.ranking.rank(others)
	rows, note := display.FirstOf(slices.Concat(c.ranked, others), maxBars, "strategies")
	drawn := document.Bars{Headings: mapped(columns, func(c column) string { return c.Heading })}
	for _, r := range rows {
		bars := mapped(columns, func(c column) document.Bar { return c.bar(r, rows) })
		drawn.Rows = append(drawn.Rows, document.BarRow{Name: r.Strategy, Verdict: VerdictCell(r), Bars: bars})
	}
	return group(drawn, document.Aside{sentences(
		fill("The bars show the results with %s.", c.conditions),
		note,
		whenf(!allSafe(rows), "A striped bar is a %s that was not safe. A torn bar is longer than the scale.", v.noun),
	)})
}

// bar cuts short one that is not safe: beside a sale without a lock, every lock's bar would be a sliver.
func (c column) bar(r *result, rows []*result) document.Bar {
	value := func(r *result) float64 { return max(0, display.Sane(orZero(c.cell(r).Value))) }
	longest := highest(rows, value)
	full := min(longest, cmp.Or(1.5*highest(where(rows, isSafe), value), longest))
	class := when(!isSafe(r), "suspect") + when(value(r) > full, " cut")
	return document.Bar{Text: c.cell(r).Text, Class: class, Share: display.Sane(min(value(r)/full, 1))}
}
