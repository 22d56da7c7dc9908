package view

import (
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
	tables, note := display.FirstOf(nonNil(mapped(v.measured, v.itemTable)), maxItemTables, "tables by item")
	hint := "Each item has its own stock, so one item can be oversold while another has units left."
	return group(group(tables...), document.Hint{when(len(tables) > 0, hint)}, document.Aside{note})
}

func nonNil(blocks []document.Block) []document.Block {
	return where(blocks, func(b document.Block) bool { return b != nil })
}

// itemTable has a row for the items that it leaves out, so that each column adds up.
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
	totals := []*int64{&worst.Sold, worst.StockLeft, worst.Oversold, worst.LostUpdates, worst.LostOrders}
	table := document.Table{
		Title:   "By item: " + v.names.Name(r) + when(len(r.Trials) > 1, ", in its worst trial"),
		Columns: wordColumns("item"),
	}
	for i, heading := range numbers("sold", "left", "oversold", "lost", "lost_orders") {
		if totals[i] != nil {
			table.Columns = append(table.Columns, heading)
		}
	}
	addRow := func(name string, counts []int64) {
		const firstHarm = 2
		row := document.Cells(name)
		for i, n := range counts {
			if totals[i] != nil {
				row = append(row, countCell(n, i >= firstHarm))
			}
		}
		table.Rows = append(table.Rows, row)
	}
	rest := mapped(totals, orZero)
	for _, c := range shown {
		counts := []int64{c.Sold, orZero(c.StockLeft), orZero(c.Oversold), c.LostUpdates, c.LostOrders}
		addRow(whole(c.Item), counts)
		for i, n := range counts {
			rest[i] -= n
		}
	}
	others := r.Items - len(shown)
	if others > 0 {
		addRow(display.Count(others, "other"), rest)
	}
	addRow("all", mapped(totals, orZero))
	return table
}
