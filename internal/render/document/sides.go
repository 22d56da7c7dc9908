package document

import (
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
)

// Sides is what several parties did, in a column each, with time running downwards.
type Sides struct {
	Headings []string
	Lines    []SideLine
}

// A SideLine is one thing that one party did.
type SideLine struct {
	// Side is the index of its heading.
	Side        int
	Label, Text string
	// Remark means that the Text is lockbench's, and was not sent.
	Remark bool
	// Mark, if set, draws the eye to the line, and says why.
	Mark string
	// Folded are the lines that it stands for, which a page can unfold.
	Folded []SideLine
}

// drawing keeps each line within its column.
func (s Sides) drawing(room int) Drawing {
	if len(s.Lines) == 0 {
		return nil
	}
	width := max(12, (min(room, pipeWidth)+columnGap)/len(s.Headings)-columnGap)
	fit := func(text string) string {
		words := strings.Split(display.Line(text), " ")
		for i, word := range words {
			words[i] = strings.ReplaceAll(letters.Wrap(word, width-2), "\n", " ")
		}
		return breakLines(strings.Join(words, " "), width, "  ")
	}

	t := Table{Rows: [][]Cell{nil}}
	l := layout{gap: columnGap}
	for _, heading := range s.Headings {
		t.Columns = append(t.Columns, Column{Words: true})
		t.Rows[0] = append(t.Rows[0], Cell{Text: fit(heading)})
		l.widths = append(l.widths, width)
	}
	for _, line := range s.Lines {
		text := display.Join(": ", line.Label, line.Text)
		if line.Remark {
			text = "(" + text + ")"
		}
		row := make([]Cell, len(s.Headings))
		row[line.Side].Text = fit(text)
		if line.Mark != "" {
			row[line.Side].Text += "\n" + fit("^ "+line.Mark)
		}
		t.Rows = append(t.Rows, row)
	}
	return strings.Split(strings.TrimSuffix(t.lines(l, false), "\n"), "\n")
}
