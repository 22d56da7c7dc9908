// Package document draws blocks of text, tables and pictures for a terminal, as
// Markdown or as a web page. Whatever text it is given stays text in all three.
package document

import (
	"html/template"
	"strings"

	"github.com/lockbench/lockbench/results"
)

const (
	// Width is the longest line of prose, on a screen that is wide enough.
	Width = 100
	// pipeWidth is the room where the output goes to no screen.
	pipeWidth = 110
	// DrawingWidth is the room that a Drawing has. It fits the usual terminal.
	DrawingWidth = 80
)

// Absent stands for a figure that was not measured, or a cell that does not apply.
const Absent = "-"

// A Block is a value of one of this file's types. Empty ones are left out, as are
// those that a medium cannot draw: a page has no Drawing, and only a page has
// Bars, Panels and Timelines.
type Block any

// A Section is blocks under a heading, which may be empty. ID is its anchor.
type Section struct {
	ID, Title string
	Blocks    []Block
}

// A Paragraph is a few sentences. Each of its strings starts a new line.
type Paragraph []string

// An Aside is a Paragraph that explains what is next to it.
type Aside []string

// A Hint is an Aside that tells how to read a table or a chart. A page gives
// each of its strings only once.
type Hint []string

// An Answer is what a run showed. Alerts are reasons to doubt the whole of it. Its
// sentences may hold Names, so others' text must have gone through display.Line.
type Answer struct {
	Headline        string
	Details, Alerts []string
}

// The marks around a Name are control characters, which display.Line lets no
// one else's text have.
const openName, closeName = "\x01", "\x02"

// Name sets a name apart in an Answer: a strategy may be called "none".
func Name(line string) string { return openName + line + closeName }

var plain = strings.NewReplacer(openName, "", closeName, "").Replace

// A List is a title with items under it.
type List struct {
	Title string
	Items []Item
	// Unbroken keeps each item on one line in a pipe or a file, so that grep finds it whole.
	Unbroken bool
}

// An Item is a remark About something.
type Item struct {
	About, Text string
	// Blocks stand under it.
	Blocks []Block
	// The rest is for a page, where Open shows the Timelines without a click.
	ID        string
	Verdict   results.Verdict
	Timelines []Timeline
	Open      bool
}

// ListOf makes a list of plain items.
func ListOf(title string, texts []string) List { return List{Title: title, Items: Items(texts...)} }

// Items makes plain items.
func Items(texts ...string) []Item {
	return mapped(texts, func(text string) Item { return Item{Text: text} })
}

// A Drawing is lines whose columns must stay aligned, and so are never wrapped.
type Drawing []string

// A Table has a title, which may be empty.
type Table struct {
	Title   string
	Columns []Column
	Rows    [][]Cell
	// Keys is the number of columns that tell the rows apart, and at least one.
	// A table that is too wide is split, and each part repeats them.
	Keys int
	// Matrix marks a grid of verdicts.
	Matrix bool

	isLastPart bool
}

// Add appends a row: its first cells, and then the rest.
func (t *Table) Add(first []Cell, rest ...Cell) { t.Rows = append(t.Rows, append(first, rest...)) }

// A Column holds numbers unless it is of Words, which are aligned left.
type Column struct {
	Heading, Meaning string
	Words            bool
	// Break is where a table that is too wide is best split.
	Break bool
}

// A Cell takes its colour from Verdict, if that is set.
type Cell struct {
	Text    string
	Verdict results.Verdict

	// The rest is for a page: the number behind Text, a line beneath it, the ID
	// of an item that explains it, and whether it shows harm.
	Value         *float64
	Beneath, Link string
	Bad           bool
}

// Cells makes plain cells.
func Cells(texts ...string) []Cell {
	return mapped(texts, func(text string) Cell { return Cell{Text: text} })
}

// VerdictCell shouts the verdicts that mean harm, so they stand out without colour.
func VerdictCell(verdict results.Verdict) Cell {
	text := string(verdict)
	if verdict.WorseThan(results.Inconclusive) {
		text = strings.ToUpper(text)
	}
	return Cell{Text: text, Verdict: verdict}
}

// A Legend says what the cells of a matrix mean.
type Legend []Term

// A Term is one line of a Legend.
type Term struct {
	Cell
	Meaning string
}

// Bars are measures of each strategy. They are HTML, not a picture, so that
// names of any length wrap on a page of any width.
type Bars struct {
	Headings []string
	Rows     []BarRow
}

// A BarRow is one strategy's.
type BarRow struct {
	Name    string
	Verdict Cell
	Bars    []Bar
}

// A Bar has a Share of the longest one's length.
type Bar struct {
	Text, Class string
	Share       float64
}

// A Panel is charts with one legend.
type Panel struct {
	Legend  []Key
	Figures []Figure
}

// A Key explains a mark of a chart.
type Key struct {
	Swatch  template.HTML
	Name    string
	Verdict results.Verdict
}

// A Figure is a picture.
type Figure struct {
	Caption string
	SVG     template.HTML
}

// A Timeline runs downwards with a row for each step, because steps microseconds
// apart and a stall of seconds cannot share one scale.
type Timeline struct {
	Caption, Note string
	// Lanes has each buyer's first step.
	Lanes []results.Event
	Rows  []Moment
}

// A Moment is one row of a Timeline.
type Moment struct {
	results.Event
	Time, Text string
	// Before and After say of each lane whether it holds the lock.
	Before, After []bool
	// Overlap means that several hold it from this step to the next.
	Overlap bool
}

// A Command is a Line to copy, which is never broken. Its Lead may be empty.
type Command struct {
	Lead, Line string
	// Below keeps it off the line of its Lead.
	Below bool
}

func mapped[T, U any](all []T, change func(T) U) (changed []U) {
	for _, v := range all {
		changed = append(changed, change(v))
	}
	return changed
}
