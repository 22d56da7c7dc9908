package view

import (
	"cmp"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/jsonfield"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

const (
	maxItemTables = 6
	maxItemRows   = 20
)

// byItem splits the totals of a sale of several items, where they would look like bad
// arithmetic: units are left, and yet some were oversold. A lone result always has it.
func (v *view) byItem() block {
	tables := without(mapped(v.measured, v.itemTable), nil)
	tables, note := display.FirstOf(tables, maxItemTables, "tables by item")
	hint := "Each item has its own stock, so one item can be oversold while another has units left."
	return group(group(tables...), document.Hint{when(len(tables) > 0, hint)}, document.Aside{note})
}

func (v *view) itemTable(r *result) block {
	worst := worstTrial(r)
	shown := worst.ByItem
	if len(v.all) > 1 || isStep(worst) { // a comparison or a search has room only for what went wrong
		shown = where(shown, results.ItemCount.Wrong)
	}
	shown = first(maxItemRows, shown)
	if len(shown) == 0 {
		return nil
	}
	counts := mapped([]string{"sold", "stock_left", "oversold", "lost_updates", "lost_orders"}, figure.Named)
	counts = where(counts, func(f figure.Figure) bool { return f.Of(worst) != nil })
	title := "By item: " + v.names.Name(r) + when(len(r.Trials) > 1, ", in its worst trial") +
		whenf(len(shown) < r.Items, " (%d of %d items)", len(shown), r.Items)
	headings := mapped(counts, func(f figure.Figure) string { return cmp.Or(f.Heading, f.Name) })
	table := newTable(title, wordColumns("item"), numberColumns(headings...))
	for _, item := range shown {
		table.Add(document.Cells(whole(item.Item)), mapped(counts, func(f figure.Figure) document.Cell {
			return countCell(int64(orZero(jsonfield.Number(item, f.Name))), f.Harm != "")
		})...)
	}
	return table
}
