package view

import (
	"cmp"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// table has a row for each result, those under the same conditions together.
func (v *view) table() document.Table {
	var t document.Table
	if v.isSearch() {
		t.Title = "The highest load that meets " + v.Settings.Require
	}
	t.Columns = append(keyColumns(v.names), words("verdict"))
	t.Keys = len(t.Columns)
	shown := where(columns, func(c column) bool { return slices.Contains(c.in, v.Command) && c.shown(v, c) })
	for _, c := range shown {
		t.Columns = append(t.Columns, c.Column)
	}
	for _, r := range slices.Concat(grouped(v.all, v.names.Conditions)...) {
		row := append(keyCells(v.names, r), VerdictCell(r))
		for _, c := range shown {
			row = append(row, v.cell(r, c.cell))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// cell is absent for a result that did not run, whose zeros were never measured.
func (v *view) cell(r *result, of cellOf) document.Cell {
	if len(r.Trials) == 0 {
		return absent
	}
	return of(v, r)
}

func words(heading string) document.Column { return document.Column{Heading: heading, Words: true} }

func numbers(headings ...string) []document.Column {
	return mapped(headings, func(heading string) document.Column { return document.Column{Heading: heading} })
}

// keyColumns tell rows apart: the swept settings, the fault, then the strategy.
func keyColumns(names label.Labeller) []document.Column {
	keys := numbers(mapped(names.Swept, func(s *label.Setting) string { return s.Flag })...)
	if names.Faults {
		keys = append(keys, words("fault"))
	}
	return append(keys, words("strategy"))
}

func keyCells(names label.Labeller, r *result) []document.Cell {
	keys := mapped(names.Swept, func(s *label.Setting) document.Cell {
		if !s.Applies(s.Of(r)) {
			return absent
		}
		return numberCell(new(s.Of(r)), s.Spell)
	})
	if names.Faults {
		keys = append(keys, document.Cell{Text: cmp.Or(r.Fault, "no fault")})
	}
	return append(keys, document.Cell{Text: r.Strategy})
}

func (v *view) isRepeated() bool {
	return slices.ContainsFunc(v.measured, func(r *result) bool { return r.Summary.Trials > 1 })
}

func (v *view) isRanked() bool { return v.isRepeated() && v.compares() }

func (v *view) tableLegend() document.Hint {
	has := func(test func(*result) bool) bool { return slices.ContainsFunc(v.measured, test) }
	if v.isSearch() {
		return document.Hint{when(has(func(r *result) bool { return orZero(r.Capacity).CeilingPerSec > 0 }),
			"The lock ceiling is the most that one lock could sell in a second, since each buyer holds it for the work and the round trips to the store."+
				when(has(func(r *result) bool { return r.Items > 1 || r.Segments > 1 }), " With several locks, it is what they could sell together, given the skew."))}
	}
	if !v.isRepeated() {
		return nil
	}
	legend := document.Hint{"Counts are from the worst trial. Speeds are the median of the trials." +
		when(v.Command == results.CommandRun && !has(func(r *result) bool { return r.Summary.SalesPerSecCI != nil }), " Confidence intervals need --repeat 6.")}
	if v.isRanked() {
		meaning := "sales/s by the highest of any safe strategy"
		if has(v.isPaced) {
			meaning = "p99 by that of the best safe strategy that kept up"
		}
		marks := func(mark byte) bool { return has(func(r *result) bool { return v.versusBest(r).Text[0] == mark }) }
		legend = append(legend, `"vs best" divides `+meaning+"."+when(marks('~'), " A ~ means that the difference is not significant.")+
			when(marks('?'), " A ? means that there are too few trials to tell; use "+enoughTrials+"."))
	}
	return legend
}
