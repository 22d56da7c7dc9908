package view

import (
	"fmt"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

const (
	maxItemTables = 6
	maxItemRows   = 20
)

// byItem splits the totals of a sale of several items, where they would look like bad
// arithmetic: units are left, and yet some were oversold. A lone result always has it.
func (v *view) byItem() document.Block {
	tables := where(mapped(v.measured, v.itemTable), func(b document.Block) bool { return b != nil })
	tables, note := display.FirstOf(tables, maxItemTables, "tables by item")
	hint := "Each item has its own stock, so one item can be oversold while another has units left."
	return group(group(tables...), document.Hint{when(len(tables) > 0, hint)}, document.Aside{note})
}

func (v *view) itemTable(r *result) document.Block {
	worst := results.WorstTrial(r.Trials)
	shown := worst.ByItem
	if len(v.all) > 1 || worst.Step != nil { // a comparison or a search has room only for what went wrong
		shown = where(shown, results.ItemCount.Wrong)
	}
	shown = first(maxItemRows, shown)
	if len(shown) == 0 {
		return nil
	}
	const firstHarm = 2
	totals := []*int64{&worst.Sold, worst.StockLeft, worst.Oversold, worst.LostUpdates, worst.LostOrders}
	table := document.Table{
		Title: "By item: " + v.names.Name(r) + when(len(r.Trials) > 1, ", in its worst trial") +
			when(len(shown) < r.Items, fmt.Sprintf(" (%d of %d items)", len(shown), r.Items)),
		Columns: wordColumns("item"),
	}
	for i, heading := range numbers("sold", "left", "oversold", "lost", "lost_orders") {
		if totals[i] != nil {
			table.Columns = append(table.Columns, heading)
		}
	}
	for _, c := range shown {
		row := document.Cells(whole(c.Item))
		for i, n := range []int64{c.Sold, orZero(c.StockLeft), orZero(c.Oversold), c.LostUpdates, c.LostOrders} {
			if totals[i] != nil {
				row = append(row, countCell(n, i >= firstHarm))
			}
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}
