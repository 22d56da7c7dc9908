package document

import (
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/results"
)

func (s screen) table(t Table) string {
	return paragraphs(t.split(s.room), func(part Table) string {
		l := part.layOut(s.room)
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
				if code, ok := verdictColors[c.Verdict]; ok && colored && text != "" {
					text = "\x1b[" + code + "m" + text + "\x1b[0m"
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

// verdictColors are ANSI codes.
var verdictColors = map[results.Verdict]string{
	results.Safe:         "32",   // green
	results.Overlap:      "33",   // yellow
	results.Inconclusive: "36",   // cyan
	results.Stuck:        "35;1", // magenta, bold
	results.Unsafe:       "31;1", // red, bold
	results.Broken:       "31;1",
}
