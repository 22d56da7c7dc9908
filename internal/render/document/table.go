package document

import (
	"strings"

	"github.com/fatih/color"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/results"
)

func (t Table) headings() []string {
	headings := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		headings[i] = display.Line(c.Heading)
	}
	return headings
}

func (s screen) table(t Table) string {
	fits := func(part Table) bool {
		_, fits := part.layOut(s.room)
		return fits
	}
	return paragraphs(t.split(fits), func(part Table) string {
		l, _ := part.layOut(s.room)
		rows := [][]Cell{Cells(l.headings...)}
		for _, row := range part.Rows {
			var wrapped []Cell
			for i, c := range row {
				c.Text = breakLines(display.Line(c.Text), l.widths[i], "")
				wrapped = append(wrapped, c)
			}
			rows = append(rows, wrapped)
		}
		part.Rows = rows
		return s.wrap(part.Title, "", "") + part.lines(l, s.color)
	})
}

// lines draws the rows, whose cells may have several lines each.
func (t Table) lines(l layout, colored bool) string {
	var out strings.Builder
	for _, row := range t.Rows {
		for more := true; more; {
			more = false
			line := ""
			for i, c := range row {
				text, rest, goesOn := strings.Cut(c.Text, "\n")
				row[i].Text = rest
				more = more || goesOn
				padding := strings.Repeat(" ", max(0, l.widths[i]-widthOf(text)))
				if colored && text != "" {
					text = paint(text, c.Verdict)
				}
				if t.Columns[i].Words {
					line += text + padding
				} else {
					line += padding + text
				}
				line += strings.Repeat(" ", l.gap)
			}
			out.WriteString(strings.TrimRight(line, " ") + "\n")
		}
	}
	return out.String()
}

var verdictColors = map[results.Verdict][]color.Attribute{
	results.Safe:         {color.FgGreen},
	results.Overlap:      {color.FgYellow},
	results.Inconclusive: {color.FgCyan},
	results.Stuck:        {color.FgMagenta, color.Bold},
	results.Unsafe:       {color.FgRed, color.Bold},
	results.Broken:       {color.FgRed, color.Bold},
}

func paint(text string, verdict results.Verdict) string {
	attributes, ok := verdictColors[verdict]
	if !ok {
		return text
	}
	brush := color.New(attributes...)
	brush.EnableColor() // the caller has looked at the terminal and at NO_COLOR
	return brush.Sprint(text)
}
