package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// A column is one of the table of results.
type column struct {
	document.Column
	// in has the commands whose table can have it, and shown says whether it does.
	in    []string
	shown func(*view, column) bool
	cell  func(*view, *result) document.Cell
}

var (
	inSales    = []string{results.CommandRun, results.CommandFaults}
	inRun      = []string{results.CommandRun}
	inSpeeds   = []string{results.CommandRun, results.CommandCapacity}
	inCapacity = []string{results.CommandCapacity}
)

// columns follow the verdict, in the terminal, Markdown and HTML alike.
var columns = []column{
	{heading("capacity", "the highest load that stayed safe and met the requirement"), inCapacity, always, capacityCell},
	{heading("lock ceiling", ""), inCapacity, always, measure(perSecond, func(r *result) *float64 { return positive(orZero(r.Capacity).CeilingPerSec) })},

	{heading("sold", "orders in the store afterwards"), inSales, always, count(func(s *results.Summary) *int64 { return &s.Sold })},
	{heading("left", "stock in the store afterwards"), inSales, ifStockEnds, count(func(s *results.Summary) *int64 { return s.StockLeft })},
	{heading("oversold", "orders beyond the stock"), inSales, ifStockEnds, harm(func(s *results.Summary) *int64 { return s.Oversold })},
	{heading("lost", "lost updates: orders minus the fall in stock"), inSales, always, harm(func(s *results.Summary) *int64 { return s.LostUpdates })},
	{heading("duplicates", "orders beyond one for each person"), inSales, ifClicks, harm(func(s *results.Summary) *int64 { return s.Duplicates })},
	{heading("lost_orders", "buyers who were told that they had bought, and have no order"), inSales, ifStruckOrNotZero, harm(func(s *results.Summary) *int64 { return s.LostOrders })},
	{heading("overlaps", "holds that began while another owner held the lock"), inSales, always, harm(func(s *results.Summary) *int64 { return s.Overlaps })},
	{heading("fenced", "reads and writes that the store turned away for a stale fence"), inSales, ifNotZero, count(func(s *results.Summary) *int64 { return &s.FenceRefusals })},
	{heading("unserved", "attempts that gave up, failed or got no answer"), inSales, always, count(func(s *results.Summary) *int64 { return &s.Unserved })},

	{document.Column{Heading: "sales/s", Break: true}, inSpeeds, always, measure(display.Number, func(r *result) *float64 { return &r.Summary.SalesPerSec })},
	{heading("95% CI", ""), inRun, ifMeasured, interval(display.Number, func(s *results.Summary) *[2]float64 { return s.SalesPerSecCI })},
	{heading("vs best", ""), inRun, func(v *view, _ column) bool { return v.isRanked() }, (*view).versusBest},
	{heading("p50", ""), inSpeeds, always, measure(display.Ms, func(r *result) *float64 { return positive(r.Summary.P50Ms) })},
	{heading("p99", "latency that 99% of all attempts kept within, served or not"), inSpeeds, always, measure(display.Ms, func(r *result) *float64 { return positive(r.Summary.P99Ms) })},
	{heading("95% CI", ""), inRun, ifMeasured, interval(display.Ms, func(s *results.Summary) *[2]float64 { return s.P99MsCI })},
	{heading("fairness", "Jain's index of sales per buyer: 1 is even, near 0 means that most starve"), inRun, ifMeasured, measure(decimals(2), func(r *result) *float64 { return r.Summary.Fairness })},
	{heading("cmds/buyer", "requests sent to lock and store for each attempt"), inRun, always, measure(decimals(1), func(r *result) *float64 { return r.Summary.CommandsPerAttempt })},

	{heading("no_sales", "the longest time without a sale after a strike"), inSpeeds, ifMeasured, typical("no_sales")},
	{heading("recovered", "the longest time from a strike until sales were back at nine tenths"), inSpeeds, ifMeasured, typical("recovered")},
	{heading("drain", "from the last answer to the last order"), inSpeeds, ifMeasured, typical("drain")},
	{document.Column{Heading: "limited by", Words: true}, inCapacity, always, func(_ *view, r *result) document.Cell {
		return document.Cell{Text: cmp.Or(orZero(r.Capacity).LimitedBy, document.Absent)}
	}},
}

func heading(text, meaning string) document.Column {
	return document.Column{Heading: text, Meaning: meaning}
}

func always(*view, column) bool { return true }

func ifStockEnds(v *view, _ column) bool { return v.Settings.Stock > 0 || v.Settings.DurationMs == 0 }

func ifClicks(v *view, _ column) bool { return v.Settings.Clicks > 1 }

func ifMeasured(v *view, c column) bool {
	return slices.ContainsFunc(v.measured, func(r *result) bool { return c.cell(v, r).Value != nil })
}

func ifNotZero(v *view, c column) bool {
	return slices.ContainsFunc(v.measured, func(r *result) bool { return orZero(c.cell(v, r).Value) != 0 })
}

func ifStruckOrNotZero(v *view, c column) bool {
	return v.Settings.During != "" && ifMeasured(v, c) || ifNotZero(v, c)
}

type cellOf = func(*view, *result) document.Cell

var absent = document.Cell{Text: document.Absent}

func numberCell(value *float64, spell func(float64) string) document.Cell {
	if value == nil {
		return absent
	}
	return document.Cell{Text: spell(*value), Value: value, Bad: *value == figure.Never}
}

func measure(spell func(float64) string, of func(*result) *float64) cellOf {
	return func(_ *view, r *result) document.Cell { return numberCell(of(r), spell) }
}

func typical(name string) cellOf {
	f := figure.Named(name)
	return measure(f.Spell, func(r *result) *float64 { return f.Typical(r.SummaryTrials()) })
}

func count(of func(*results.Summary) *int64) cellOf {
	return func(_ *view, r *result) document.Cell {
		if n := of(&r.Summary); n != nil {
			return document.Cell{Text: whole(*n), Value: new(float64(*n))}
		}
		return absent
	}
}

// harm is a count that should be zero.
func harm(of func(*results.Summary) *int64) cellOf {
	return func(v *view, r *result) document.Cell {
		cell := count(of)(v, r)
		cell.Bad = orZero(cell.Value) != 0
		return cell
	}
}

func interval(spell func(float64) string, of func(*results.Summary) *[2]float64) cellOf {
	return func(_ *view, r *result) document.Cell {
		if ends := of(&r.Summary); ends != nil {
			return document.Cell{Text: spell(ends[0]) + ".." + spell(ends[1]), Value: &ends[0]}
		}
		return absent
	}
}

func positive(v float64) *float64 {
	if v > 0 {
		return &v
	}
	return nil
}

func perSecond(v float64) string { return display.Number(v) + "/s" }

func decimals(n int) func(float64) string {
	return func(v float64) string { return fmt.Sprintf("%.*f", n, display.Sane(v)) }
}
