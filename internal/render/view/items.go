package view

import (
	"slices"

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
func (v *view) byItem() []document.Block {
	rows, note := display.FirstOf(where(v.measured, func(r *result) bool {
		items := results.WorstTrial(r.Trials).ByItem
		return slices.ContainsFunc(items, results.ItemCount.Wrong) || len(items) > 0 && len(v.all) == 1 && !v.isSearch()
	}), maxItemTables, "tables by item")
	if len(rows) == 0 {
		return nil
	}
	return append(mapped(rows, func(r *result) document.Block { return v.itemTable(r) }),
		document.Hint{"Each item has its own stock, so one item can be oversold while another has units left."}, document.Aside{note})
}

// itemTable has a row for the items that it leaves out, so that each column adds up.
func (v *view) itemTable(r *result) document.Table {
	worst := results.WorstTrial(r.Trials)
	shown := worst.ByItem
	if len(v.all) > 1 { // a comparison has room only for what went wrong
		shown = where(shown, results.ItemCount.Wrong)
	}
	shown = shown[:min(len(shown), maxItemRows)]
	table := document.Table{Title: "By item: " + v.names.Name(r) + when(len(r.Trials) > 1, ", in its worst trial"), Columns: []document.Column{words("item")}}
	names := mapped(shown, func(c results.ItemCount) string { return whole(c.Item) })
	others := r.Items - len(shown)
	for _, name := range append(names, nonEmpty(when(others > 0, display.Count(others, "other")), "all")...) {
		table.Rows = append(table.Rows, document.Cells(name))
	}
	for _, column := range []struct {
		heading string
		harmful bool
		total   *int64
		of      func(results.ItemCount) int64
	}{
		{"sold", false, &worst.Sold, func(c results.ItemCount) int64 { return c.Sold }},
		{"left", false, worst.StockLeft, func(c results.ItemCount) int64 { return orZero(c.StockLeft) }},
		{"oversold", true, worst.Oversold, func(c results.ItemCount) int64 { return orZero(c.Oversold) }},
		{"lost", true, worst.LostUpdates, func(c results.ItemCount) int64 { return c.LostUpdates }},
		{"lost_orders", true, worst.LostOrders, func(c results.ItemCount) int64 { return c.LostOrders }},
	} {
		if column.total == nil {
			continue
		}
		counts, rest := mapped(shown, column.of), *column.total
		for _, n := range counts {
			rest -= n
		}
		if others > 0 {
			counts = append(counts, rest)
		}
		table.Columns = append(table.Columns, document.Column{Heading: column.heading})
		for i, n := range append(counts, *column.total) {
			table.Rows[i] = append(table.Rows[i], document.Cell{Text: whole(n), Value: new(float64(n)), Bad: column.harmful && n != 0})
		}
	}
	return table
}
