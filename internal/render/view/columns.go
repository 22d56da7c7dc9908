package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/figure/described"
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
var columns = slices.Concat([]column{
	{heading("capacity", "the highest load that stayed safe and met the requirement"), inCapacity, always, capacityCell},
	{heading("lock ceiling", ""), inCapacity, always, measure(perSecond, func(r *result) *float64 { return positive(orZero(r.Capacity).CeilingPerSec) })},
}, columnsOf(inSales, figure.Count), []column{
	{document.Column{Heading: "sales/s", Break: true}, inSpeeds, always, measure(display.Number, func(r *result) *float64 { return &r.Summary.SalesPerSec })},
	{heading("95% CI", ""), inRun, ifMeasured, interval(display.Number, func(s *results.Summary) *[2]float64 { return s.SalesPerSecCI })},
	{heading("vs best", ""), inRun, func(v *view, _ column) bool { return v.isRanked() }, (*view).versusBest},
}, columnsOf(inSpeeds, figure.PerSecond), []column{
	{heading("p50", "half of all attempts ended within this time"), inSpeeds, always, measure(display.Ms, func(r *result) *float64 { return positive(r.Summary.P50Ms) })},
	{heading("p99", "99% of all attempts ended within this time, whether or not they were served"), inSpeeds, always, measure(display.Ms, func(r *result) *float64 { return positive(r.Summary.P99Ms) })},
	{heading("95% CI", ""), inRun, ifMeasured, interval(display.Ms, func(s *results.Summary) *[2]float64 { return s.P99MsCI })},
	{heading("readers p99", "the p99 of the attempts that only read the stock"), inSpeeds, ifMeasured, figureCell(figure.Named("readers.p99"))},
	{heading("writers p99", "the p99 of the attempts that meant to buy"), inSpeeds, ifMeasured, figureCell(figure.Named("writers.p99"))},
}, columnsOf(inRun, figure.Ratio), columnsOf(inSpeeds, figure.Milliseconds), []column{
	{document.Column{Heading: "limited by", Words: true}, inCapacity, always, func(_ *view, r *result) document.Cell {
		return document.Cell{Text: cmp.Or(orZero(r.Capacity).LimitedBy, document.Absent)}
	}},
})

// columnsOf gives the columns of the described figures of one unit.
func columnsOf(in []string, unit figure.Unit) (all []column) {
	conditions := map[described.Shown]func(*view, column) bool{
		described.Always: always, described.IfMeasured: ifMeasured, described.IfNotZero: ifNotZero,
		described.IfStockEnds: func(v *view, _ column) bool { return v.Settings.Stock > 0 || v.Settings.DurationMs == 0 },
		described.IfClicks:    func(v *view, _ column) bool { return v.Settings.Clicks > 1 || v.Settings.Retries > 0 },
		described.IfImpatient: func(v *view, _ column) bool { return v.isImpatient() },
		described.IfStruck:    func(v *view, c column) bool { return v.Settings.During != "" && ifMeasured(v, c) },
	}
	for _, f := range figure.All {
		if f.Unit == unit && f.Shown != described.NoColumn {
			shown := func(v *view, c column) bool {
				return conditions[f.Shown](v, c) || unit == figure.Count && ifNotZero(v, c)
			}
			all = append(all, column{heading(cmp.Or(f.Heading, f.Name), f.Meaning), in, shown, figureCell(f)})
		}
	}
	return all
}

func heading(text, meaning string) document.Column {
	return document.Column{Heading: text, Meaning: meaning}
}

func always(*view, column) bool { return true }

func ifMeasured(v *view, c column) bool {
	return slices.ContainsFunc(v.measured, func(r *result) bool { return c.cell(v, r).Value != nil })
}

func ifNotZero(v *view, c column) bool {
	return slices.ContainsFunc(v.measured, func(r *result) bool { return orZero(c.cell(v, r).Value) != 0 })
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

func figureCell(f figure.Figure) cellOf {
	spell := f.Spell
	switch {
	case f.Unit == figure.Count:
		spell = func(n float64) string { return whole(int64(n)) }
	case f.Name == "fairness": // it lies between 0 and 1
		spell = decimals(2)
	case f.Unit == figure.Ratio:
		spell = decimals(1)
	}
	return func(_ *view, r *result) document.Cell {
		cell := numberCell(f.In(r), spell)
		cell.Bad = cell.Bad || f.Harm != "" && orZero(cell.Value) != 0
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
