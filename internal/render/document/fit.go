package document

import (
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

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

// letters measures text in a terminal's columns, the same in every locale.
var (
	letters = &runewidth.Condition{StrictEmojiNeutral: true}
	widthOf = letters.StringWidth
)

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
		widest := widestOf(strings.Split(headings[i], "\n"))
		longestWord := widest
		for _, row := range t.Rows {
			text := display.Line(row[i].Text)
			widest = max(widest, widthOf(text))
			longestWord = max(longestWord, widestOf(strings.Fields(text)))
		}
		unwrapped := widest // numbers are never wrapped
		if column.Words && i < t.Keys {
			unwrapped = widestWholeKey
		} else if column.Words {
			unwrapped = narrowestProse
		}
		natural = append(natural, widest)
		least = append(least, max(longestWord, min(widest, unwrapped)))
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
	fits     bool
}

// layOut makes a table fit the room, if it can: by wrapping its columns of words,
// by breaking its headings after a hyphen, and where that saves a split that
// would read badly, by closing the gaps.
func (t Table) layOut(room int) (l layout) {
	l.headings = mapped(t.Columns, func(c Column) string { return display.Line(c.Heading) })
	l.gap = columnGap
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
	l.widths = natural
	for totalWidth(l.widths, l.gap) > room {
		widest := -1
		for i, width := range l.widths {
			if width > least[i] && (widest < 0 || width > l.widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return l
		}
		l.widths[widest] = max(least[widest], l.widths[widest]*9/10)
	}
	l.fits = true
	return l
}

// split deals the columns of a table that does not fit into several tables, each of
// which repeats the keys. It cuts at a Break where that helps.
func (t Table) split(room int) (parts []Table) {
	t.Keys = min(max(t.Keys, 1), len(t.Columns))
	if t.Keys == len(t.Columns) {
		return []Table{t}
	}
	for from := t.Keys; from < len(t.Columns); {
		to := len(t.Columns)
		for to > from+1 && !t.part(from, to).layOut(room).fits {
			to--
		}
		cut := slices.IndexFunc(t.Columns[from+1:to], func(c Column) bool { return c.Break })
		if cut >= 0 && to < len(t.Columns) {
			to = from + 1 + cut
		}
		parts = append(parts, t.part(from, to))
		from = to
	}
	parts[0].Title = t.Title
	return parts
}

// part is the table with its keys and the columns from one index up to another.
func (t Table) part(from, to int) Table {
	if from == t.Keys && to == len(t.Columns) {
		return t
	}
	columns := slices.Concat(t.Columns[:t.Keys], t.Columns[from:to])
	part := Table{Columns: columns, Keys: t.Keys, isLastPart: to == len(t.Columns)}
	for _, row := range t.Rows {
		part.Rows = append(part.Rows, slices.Concat(row[:t.Keys], row[from:to]))
	}
	return part
}

// breakLines breaks text between words to fit the room. Each line after the first begins
// with hanging. A word that is longer than the room has a line of its own.
func breakLines(text string, room int, hanging string) string {
	if widthOf(text) <= room {
		return text
	}
	var done, line, space string
	for word := range strings.FieldsSeq(text) {
		if line != "" && widthOf(line+space+word) > room {
			done += line + "\n"
			line = hanging
			space = ""
		}
		line += space + word
		space = " "
	}
	return done + line
}
