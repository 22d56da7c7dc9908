package view

import (
	"cmp"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// maxMatrixColumns is far above the number of faults or promises.
const maxMatrixColumns = 40

func term(text string, verdict results.Verdict, meaning string) document.Term {
	return document.Term{Cell: document.Cell{Text: text, Verdict: verdict}, Meaning: meaning}
}

var verdictTerms = document.Legend{
	term("safe", results.Safe, "Nothing went wrong in this trial."),
	term("overlap", results.Overlap, "More buyers held the lock at once than it allows, but the data is still right."),
	term("?", results.Inconclusive, "The trial is inconclusive: it shows neither safety nor harm."),
	term("STUCK", results.Stuck, "Buyers could not get a lock that nobody held, or a holder could not re-enter its own."),
	term("UNSAFE", results.Unsafe, "Units were oversold, updates were lost, or orders are wrong."),
	term(document.Absent, "", "The fault does not apply: the strategy has no part that it could strike."),
	term("skipped", "", "It was not tested, for the reason that is given below."),
	term("not run", "", "It was not tested, because the run ended first."),
}

// legend keeps the terms that a matrix uses.
func legend(matrix document.Table, terms document.Legend) document.Legend {
	return where(terms, func(t document.Term) bool {
		return slices.ContainsFunc(matrix.Rows, func(row []document.Cell) bool {
			return slices.ContainsFunc(row[1:], func(c document.Cell) bool { return c.Text == t.Text })
		})
	})
}

// newMatrix has a row for each name, and a cell for each of those and each heading.
func newMatrix(corner string, names, headings []string, cell func(row, column int) document.Cell) document.Table {
	headings, note := display.FirstOf(headings, maxMatrixColumns, "columns")
	t := document.Table{Title: note, Matrix: true, Columns: mapped(append([]string{corner}, headings...), words)}
	for i, name := range names {
		row := document.Cells(name)
		for j := range headings {
			row = append(row, cell(i, j))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// faultMatrix sets strategies against faults.
func (v *view) faultMatrix() document.Table {
	loads := v.names.Loads()
	rows, faults := grouped(v.all, loads.Name), grouped(v.all, faultOf)
	return newMatrix("strategy",
		mapped(rows, func(row []*result) string { return loads.Name(row[0]) }),
		mapped(faults, func(same []*result) string { return cmp.Or(same[0].Fault, "no-fault") }),
		func(row, column int) document.Cell {
			r := &result{}
			if found := where(rows[row], func(r *result) bool { return r.Fault == faults[column][0].Fault }); len(found) > 0 {
				r = worstOf(found)
			}
			cell := VerdictCell(r)
			if cell == doesNotApply {
				cell = absent
			} else if cell.Verdict == results.Inconclusive {
				cell.Text = "?"
			}
			cell.Beneath, cell.Link = resumed(r), v.explanation(r)
			return cell
		})
}

// resumed is "never" if any trial ended stuck without another sale: a median
// of the other trials would hide it.
func resumed(r *result) string {
	if slices.ContainsFunc(r.Trials, func(t results.Trial) bool { return t.ResumedMs == nil && t.Verdict == results.Stuck }) {
		return "never"
	}
	return spellMedian(r.Trials, "resumed")
}

func (v *view) leaseNote() string { return when(v.leases() != "", ", with a lease of "+v.leases()) }

func (v *view) leases() string {
	return span(where(mapped(v.all, func(r *result) float64 { return r.LeaseMs }), func(ms float64) bool { return ms > 0 }), display.ExactMs)
}

// resumedTable has what a page shows beneath each verdict.
func (v *view) resumedTable(matrix document.Table) document.Table {
	matrix.Title = "Time from the fault to the next sale" + v.leaseNote()
	matrix.Rows = mapped(matrix.Rows, func(row []document.Cell) []document.Cell {
		return document.Cells(mapped(row, func(c document.Cell) string { return cmp.Or(c.Beneath, c.Text) })...)
	})
	return matrix
}
