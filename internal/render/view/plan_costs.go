package view

import (
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/render/document"
)

// A cost is a figure that tells what a failure did to a sale.
type cost struct {
	heading, figure, meaning string
	// always shows its column even where every value is zero.
	always bool
}

var costsOfFailure = []cost{
	{"lost orders", "lost_orders", "buyers who were told that they had bought, and have no order", true},
	{"oversold", "oversold", "units sold beyond the stock", true},
	{"lost updates", "lost_updates", "orders that did not lower the stock", false},
	{"duplicates", "duplicates", "orders beyond one for each person", false},
	{"unserved", "unserved", "attempts that gave up, failed or got no answer", true},
	{"no sales", "no_sales", "the longest time without a sale after the failure", true},
	{"recovered", "recovered", "the time from the failure until buyers were answered as before", true},
}

// of takes a count from the worst trial, and a time from the median.
func (c cost) of(r *result) document.Cell {
	f := figure.Named(c.figure)
	if values := f.Values(r.SummaryTrials()); f.Unit == figure.Count && len(values) > 0 {
		cell := numberCell(new(slices.Max(values)), f.Spell)
		cell.Bad = *cell.Value != 0
		return cell
	}
	return numberCell(f.Typical(r.SummaryTrials()), f.Spell)
}

// costs has a row for each strategy in each sale that was struck.
func (p *plan) costs() []document.Block {
	t := document.Table{Columns: mapped([]string{"experiment", "strategy", "verdict"}, words), Keys: 2}
	var rows []*result
	for _, v := range where(p.views, func(v *view) bool { return v.Settings.During != "" }) {
		for _, r := range v.all {
			verdict := VerdictCell(r)
			if r.Verdict == "" && verdict != doesNotApply {
				verdict = untestedTerm.Cell
			}
			rows, t.Rows = append(rows, r), append(t.Rows, append(document.Cells(v.experiment, v.names.Name(r)), verdict))
		}
	}
	if len(rows) == 0 {
		return nil
	}
	for _, c := range costsOfFailure {
		cells := mapped(rows, c.of)
		if slices.ContainsFunc(cells, func(cell document.Cell) bool { return cell.Value != nil && (c.always || *cell.Value != 0) }) {
			t.Columns = append(t.Columns, document.Column{Heading: c.heading, Meaning: c.meaning, Break: c.figure == "unserved"})
			for i, cell := range cells {
				t.Rows[i] = append(t.Rows[i], cell)
			}
		}
	}
	return []document.Block{t, legend(t, document.Legend{{Cell: doesNotApply, Meaning: "The strategy has no part that this failure could strike."}, untestedTerm})}
}
