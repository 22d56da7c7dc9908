// Package document lays out paragraphs and tables for a terminal or as Markdown.
// Whatever text it is given stays text in both.
package document

import (
	"strings"

	"github.com/lockbench/lockbench/results"
)

// Terminal output aims for Width columns, and takes up to MaxWidth where that
// saves breaking a line or a table.
const (
	Width    = 100
	MaxWidth = 110
)

// A Block is a part of a document, set off from the next by an empty line.
type Block interface {
	terminal(colored bool) (string, error)
	markdown() (string, error)
}

// A Paragraph is a few sentences. Each of its strings starts a new line.
type Paragraph []string

// A List is a title with items under it. It is left out if it has no items.
type List struct {
	Title string
	Items []string
	// Unbroken keeps each item on one line however long, so that grep finds it whole.
	Unbroken bool
}

// A Drawing is lines whose columns must stay aligned.
type Drawing []string

// A Table has a title, which may be empty.
type Table struct {
	Title   string
	Columns []Column
	Rows    [][]Cell
}

// A Column holds numbers unless it is of Words, which are aligned left.
type Column struct {
	Heading string
	Words   bool
}

// A Cell takes its colour from Verdict, if that is set.
type Cell struct {
	Text    string
	Verdict results.Verdict
}

// Cells makes plain cells.
func Cells(texts ...string) []Cell {
	cells := make([]Cell, len(texts))
	for i, text := range texts {
		cells[i].Text = text
	}
	return cells
}

// VerdictCell shouts the verdicts that mean harm, so they stand out without colour.
func VerdictCell(verdict results.Verdict) Cell {
	text := string(verdict)
	if verdict.WorseThan(results.Inconclusive) {
		text = strings.ToUpper(text)
	}
	return Cell{Text: text, Verdict: verdict}
}

// ResultCell is a result's verdict, or why it has none.
func ResultCell(r results.Result) Cell {
	switch {
	case r.Skipped != "":
		return Cell{Text: "skipped"}
	case len(r.Trials) == 0:
		return Cell{Text: "not run"}
	}
	return VerdictCell(r.Verdict)
}
