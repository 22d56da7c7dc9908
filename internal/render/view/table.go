package view

import (
	"cmp"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// table has a row for each result, those under the same conditions together.
func (v *view) table(columns []column) document.Table {
	t := newTable("", v.keyColumns(), wordColumns("verdict"))
	t.Keys = len(t.Columns)
	columns = where(columns, func(c column) bool { return c.cell != nil })
	for _, c := range columns {
		t.Columns = append(t.Columns, c.Column)
	}
	for _, r := range slices.Concat(grouped(v.all, v.names.Conditions)...) {
		figures := mapped(columns, func(c column) document.Cell {
			if len(r.Trials) == 0 {
				return absent // the zeros of a result that did not run were never measured
			}
			return c.cell(r)
		})
		t.Add(append(v.keyCells(r), VerdictCell(r)), figures...)
	}
	return t
}

func newTable(title string, columns ...[]document.Column) document.Table {
	return document.Table{Title: title, Columns: slices.Concat(columns...)}
}

func wordColumn(heading string) document.Column {
	return document.Column{Heading: heading, Words: true}
}

func wordColumns(headings ...string) []document.Column { return mapped(headings, wordColumn) }

func numberColumn(heading string) document.Column { return document.Column{Heading: heading} }

func numberColumns(headings ...string) []document.Column { return mapped(headings, numberColumn) }

// keyColumns tell rows apart: the swept settings, the fault, then the strategy.
func (v *view) keyColumns() []document.Column {
	keys := mapped(v.names.Swept, func(s *label.Setting) document.Column { return numberColumn(s.Flag) })
	if v.names.Faults {
		keys = append(keys, wordColumn("fault"))
	}
	return append(keys, wordColumn("strategy"))
}

func (v *view) keyCells(r *result) []document.Cell {
	keys := mapped(v.names.Swept, func(s *label.Setting) document.Cell {
		if !s.Applies(s.Of(r)) {
			return absent
		}
		return numberCell(new(s.Of(r)), s.Spell)
	})
	if v.names.Faults {
		keys = append(keys, textCell(cmp.Or(r.Fault, "no fault")))
	}
	return append(keys, textCell(r.Strategy))
}

func (v *view) isRepeated() bool {
	return has(v.measured, func(r *result) bool { return r.Summary.Trials > 1 })
}

// maxMatrixColumns is far above the number of faults or promises.
const maxMatrixColumns = 40

// newMatrix has a row for each name, and a cell for each of those and each heading.
func newMatrix(corner string, names, headings []string, cell func(int, string) document.Cell) document.Table {
	headings, note := display.FirstOf(headings, maxMatrixColumns, "columns")
	t := newTable(note, wordColumns(corner), wordColumns(headings...))
	t.Matrix = true
	for i, name := range names {
		cells := mapped(headings, func(heading string) document.Cell { return cell(i, heading) })
		t.Add(document.Cells(name), cells...)
	}
	return t
}

func term(text string, verdict results.Verdict, meaning string) document.Term {
	return document.Term{Cell: document.Cell{Text: text, Verdict: verdict}, Meaning: meaning}
}

var skippedTerm = term("skipped", "", "It was not tested, for the reason that is given below.")

// withLegend follows a matrix with the terms that it uses.
func withLegend(matrix document.Table, terms document.Legend) block {
	cells := flat(matrix.Rows, func(row []document.Cell) []document.Cell { return row[1:] })
	used := where(terms, func(t document.Term) bool {
		return has(cells, func(c document.Cell) bool { return c.Text == t.Text })
	})
	return group(matrix, document.Legend(used))
}
