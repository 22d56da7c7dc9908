package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/figure/described"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// A column is one of a table of results. The zero column is left out.
type column struct {
	document.Column
	cell func(*result) document.Cell
}

var (
	salesColumn   = column{document.Column{Heading: "sales/s", Break: true}, figureCell(salesFigure)}
	p50Column     = latencyColumn("p50", "half of all attempts ended within this time")
	p99Column     = latencyColumn("p99", "99% of all attempts ended within this time, whether or not they were served")
	readersColumn = latencyColumn("readers.p99", "the p99 of the attempts that only read the stock")
	writersColumn = latencyColumn("writers.p99", "the p99 of the attempts that meant to buy")
)

func latencyColumn(name, meaning string) column {
	return column{
		document.Column{Heading: strings.Replace(name, ".", " ", 1), Meaning: meaning},
		figureCell(figure.Named(name)),
	}
}

// columnsOf gives the columns of the described figures of one unit.
func (v *view) columnsOf(unit described.Unit) (all []column) {
	s := v.Settings
	for _, f := range figure.All {
		if f.Unit != unit || f.Shown == described.NoColumn {
			continue
		}
		c := column{document.Column{Heading: cmp.Or(f.Heading, f.Name), Meaning: f.Meaning}, figureCell(f)}
		measured := v.ifMeasured(c).cell != nil
		wanted := map[described.Shown]bool{
			described.Always:      true,
			described.IfMeasured:  measured,
			described.IfStockEnds: s.Stock > 0 || s.DurationMs == 0,
			described.IfClicks:    s.Clicks > 1 || s.Retries > 0,
			described.IfImpatient: v.isImpatient(),
			described.IfStruck:    s.During != "" && measured,
		}[f.Shown]
		notZero := has(v.measured, func(r *result) bool { return orZero(f.In(r)) != 0 })
		all = append(all, onlyIf(wanted && (measured || !v.service) || unit == described.Count && notZero, c))
	}
	return all
}

func onlyIf(shown bool, c column) column {
	if shown {
		return c
	}
	return column{}
}

func (v *view) ifMeasured(c column) column {
	return onlyIf(has(v.measured, func(r *result) bool { return c.cell(r).Value != nil }), c)
}

var absent = textCell("")

func textCell(text string) document.Cell { return document.Cell{Text: cmp.Or(text, document.Absent)} }

func numberCell(value *float64, spell func(float64) string) document.Cell {
	if value == nil {
		return absent
	}
	return document.Cell{Text: spell(*value), Value: value, Bad: *value == figure.Never}
}

func countCell(n int64, harmful bool) document.Cell {
	return document.Cell{Text: whole(n), Value: new(float64(n)), Bad: harmful && n != 0}
}

func figureCell(f figure.Figure) func(*result) document.Cell {
	return func(r *result) document.Cell {
		value := f.In(r)
		switch {
		case value != nil && f.Unit == described.Count:
			return countCell(int64(*value), f.Harm != "")
		case f.Name == "fairness": // it lies between 0 and 1
			return numberCell(value, decimals(2))
		case f.Unit == described.Ratio:
			return numberCell(value, decimals(1))
		}
		return numberCell(value, f.Spell)
	}
}

// interval is the column of a figure's confidence interval.
func (v *view) interval(f figure.Figure, of func(results.Summary) *[2]float64) column {
	return v.ifMeasured(column{numberColumn("95% CI"), func(r *result) document.Cell {
		if ends := of(r.Summary); ends != nil {
			return document.Cell{Text: f.Spell(ends[0]) + ".." + f.Spell(ends[1]), Value: &ends[0]}
		}
		return absent
	}})
}

// positiveCell is absent for zero, which stands for "none" in a saved run.
func positiveCell(v float64, spell func(float64) string) document.Cell {
	if v > 0 {
		return numberCell(&v, spell)
	}
	return absent
}

func perSecond(v float64) string { return display.Number(v) + "/s" }

func decimals(n int) func(float64) string {
	return func(v float64) string { return fmt.Sprintf("%.*f", n, display.Sane(v)) }
}
