package document

import (
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"github.com/lockbench/lockbench/internal/analysis/display"
)

const (
	// columnGap is the usual number of spaces between two columns.
	columnGap = 2
	// narrowestProse is the width below which a column of words is not wrapped.
	narrowestProse = 24
	// widestWholeKey is the longest name of a row that stays on one line, where grep finds it.
	widestWholeKey = 36
)

// widthOf is the number of a terminal's columns that the text takes.
func widthOf(text string) int { return twwidth.Width(text) }

func widestOf(texts []string) (widest int) {
	for _, text := range texts {
		widest = max(widest, widthOf(text))
	}
	return widest
}

// columnWidths gives the width that each column would like, and the least that it
// can have without a word being broken.
func (t Table) columnWidths(headings []string) (natural, least []int) {
	for i, column := range t.Columns {
		heading := widestOf(strings.Split(headings[i], "\n"))
		widest, longestWord := heading, heading
		for _, row := range t.Rows {
			text := display.Line(row[i].Text)
			widest, longestWord = max(widest, widthOf(text)), max(longestWord, widestOf(strings.Fields(text)))
		}
		natural, least = append(natural, widest), append(least, widest)
		switch {
		case !column.Words:
		case i < t.Keys:
			least[i] = max(longestWord, min(widest, widestWholeKey))
		default:
			least[i] = max(longestWord, min(widest, narrowestProse))
		}
	}
	return natural, least
}

func totalWidth(widths []int, gap int) int {
	total := gap * (len(widths) - 1)
	for _, width := range widths {
		total += width
	}
	return total
}

// A layout is how a table is drawn in a terminal.
type layout struct {
	headings []string
	widths   []int
	gap      int
}

// layOut makes a table fit the room, if it can: by wrapping its columns of words,
// by breaking its headings after a hyphen, and where that saves a split that
// would read badly, by closing the gaps.
func (t Table) layOut(room int) (l layout, fits bool) {
	l = layout{headings: t.headings(), gap: columnGap}
	natural, least := t.columnWidths(l.headings)
	if totalWidth(natural, l.gap) > min(room, Width) {
		for i, heading := range l.headings {
			l.headings[i] = strings.Replace(heading, "-", "-\n", 1)
		}
		natural, least = t.columnWidths(l.headings)
	}
	if (t.Matrix || t.isLastPart) && totalWidth(least, l.gap) > room {
		l.gap = 1
	}
	for l.widths = natural; totalWidth(l.widths, l.gap) > room; {
		widest := -1
		for i, width := range l.widths {
			if width > least[i] && (widest < 0 || width > l.widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return l, false
		}
		l.widths[widest] = max(least[widest], l.widths[widest]*9/10)
	}
	return l, true
}

// split deals the columns of a table that does not fit into several tables, each of
// which repeats the keys. It cuts at a Break where that helps.
func (t Table) split(fits func(Table) bool) (parts []Table) {
	t.Keys = min(max(t.Keys, 1), len(t.Columns))
	if t.Keys == len(t.Columns) {
		return []Table{t}
	}
	for from, to := t.Keys, 0; from < len(t.Columns); from = to {
		for to = len(t.Columns); to > from+1 && !fits(t.part(from, to)); {
			to--
		}
		if cut := slices.IndexFunc(t.Columns[from+1:to], func(c Column) bool { return c.Break }); cut >= 0 && to < len(t.Columns) {
			to = from + 1 + cut
		}
		parts = append(parts, t.part(from, to))
	}
	parts[0].Title = t.Title
	return slices.DeleteFunc(parts, func(part Table) bool { return len(part.Rows) == 0 })
}

// part is the table with its keys and the columns from one index up to another.
func (t Table) part(from, to int) Table {
	if from == t.Keys && to == len(t.Columns) {
		return t
	}
	part := Table{Columns: slices.Concat(t.Columns[:t.Keys], t.Columns[from:to]), Keys: t.Keys, isLastPart: to == len(t.Columns)}
	for _, row := range t.Rows {
		// The first part has named the rows without figures.
		if from == t.Keys || t.Matrix || slices.ContainsFunc(row[from:to], func(c Cell) bool { return c.Text != Absent }) {
			part.Rows = append(part.Rows, slices.Concat(row[:t.Keys], row[from:to]))
		}
	}
	return part
}

// breakLines breaks text between words, so that the first line fits one room and
// the others another. A word that is longer than the room has a line of its own.
func breakLines(text string, firstRoom, room int) (lines []string) {
	if widthOf(text) <= firstRoom {
		return []string{text}
	}
	line, left := "", firstRoom
	for word := range strings.FieldsSeq(text) {
		if line != "" && widthOf(line)+1+widthOf(word) > left {
			lines, line, left = append(lines, line), "", room
		}
		line = display.Join(" ", line, word)
	}
	return append(lines, line)
}
