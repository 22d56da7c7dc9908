package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// mainCosts have a column in the table of costs whenever they were measured. Any other
// harm has one only if it happened.
var mainCosts = []string{"oversold", "lost_orders", "unserved", "goodput_per_sec", "no_sales", "recovered"}

// costs has a row for each strategy in each sale that was struck.
func (p *plan) costs() []document.Block {
	t := document.Table{Columns: mapped([]string{"experiment", "strategy", "failure", "verdict"}, words), Keys: 2}
	var rows []*result
	for _, v := range where(p.views, func(v *view) bool { return v.Settings.During != "" }) {
		for _, r := range v.all {
			verdict := VerdictCell(r)
			if r.Verdict == "" && verdict != doesNotApply {
				verdict = untestedTerm.Cell
			}
			// The same strike may reach MySQL in one design, and Redis in another.
			struck := distinct(mapped(strikesOf(r), func(s results.Strike) string {
				return display.Join(" ", s.Server, strings.TrimPrefix(s.Kind, "store-"))
			}))
			row := document.Cells(v.experiment, v.names.Name(r), cmp.Or(listed(struck, 3), document.Absent))
			rows, t.Rows = append(rows, r), append(t.Rows, append(row, verdict))
		}
	}
	if len(rows) == 0 {
		return nil
	}
	for _, f := range figure.All {
		cells := mapped(rows, func(r *result) document.Cell { return p.together.cell(r, figureCell(f)) })
		if slices.ContainsFunc(cells, func(c document.Cell) bool { return c.Bad || c.Value != nil && slices.Contains(mainCosts, f.Name) }) {
			t.Columns = append(t.Columns, heading(cmp.Or(f.Heading, f.Name), f.Meaning))
			for i, cell := range cells {
				t.Rows[i] = append(t.Rows[i], cell)
			}
		}
	}
	return []document.Block{t, legend(t, document.Legend{{Cell: doesNotApply, Meaning: "The strategy has no part that this failure could strike."}, untestedTerm})}
}
