package document

import (
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
)

// Sides is what two parties did, in two columns, with time running downwards.
type Sides struct {
	Headings []string
	Lines    []SideLine
}

// A SideLine is one thing that one party did. Without a Label it is a remark.
type SideLine struct {
	// Right puts it in the second column.
	Right       bool
	Label, Text string
	// Mark, if set, draws the eye to the line, and says why.
	Mark string
}

// widestSides keeps the second column within sight of the first.
const widestSides = 110

// drawing lays the columns out in a width.
func (s Sides) drawing(width int) (d Drawing) {
	if len(s.Lines) == 0 {
		return nil
	}
	const gap = 2
	label := 0
	for _, l := range s.Lines {
		label = max(label, widthOf(l.Label)+gap)
	}
	// A row has only one party's line, so each may reach some way into the other's column.
	indent, room := width*2/5, width*3/5-label
	if len(s.Headings) < 2 {
		room = width - label
	}
	pad := func(text string, to int) string { return text + strings.Repeat(" ", max(gap, to-widthOf(text))) }
	for _, heading := range s.Headings {
		d = Drawing{strings.Join(d, "") + pad(heading, indent)}
	}
	for _, l := range s.Lines {
		margin, start := "", pad(l.Label, label)
		if l.Right {
			margin = strings.Repeat(" ", indent)
		}
		if l.Label == "" {
			start, l.Text = "", "("+l.Text+")"
		}
		for _, text := range breakLines(display.Line(l.Text), room, room) {
			// A name that is too long for its column moves left, so that the screen does not cut it.
			line := margin + start + text
			excess := min(max(0, widthOf(line)-width), len(line)-len(strings.TrimLeft(line, " ")))
			d, start = append(d, line[excess:]), strings.Repeat(" ", len(start))
		}
		if l.Mark != "" {
			d[len(d)-1] += "   <- " + l.Mark
		}
	}
	return d
}
