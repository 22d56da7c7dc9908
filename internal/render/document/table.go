package document

import (
	"regexp"
	"strings"

	"github.com/fatih/color"
	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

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

func (t Table) terminal(screen Terminal) (string, error) {
	var parts []string
	for _, part := range t.split(func(part Table) bool { _, fits := part.layOut(screen.room()); return fits }) {
		l, _ := part.layOut(screen.room())
		text, err := part.render(l.headings, func(column int, c Cell) string {
			lines := breakLines(display.Line(c.Text), l.widths[column], l.widths[column])
			return paint(strings.Join(lines, "\n"), c.Verdict, screen.Color)
		},
			tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
				Borders:  tw.BorderNone,
				Symbols:  tw.NewSymbols(tw.StyleNone),
				Settings: tw.Settings{Separators: tw.SeparatorsNone, Lines: tw.LinesNone},
			})),
			tablewriter.WithPadding(tw.Padding{Right: strings.Repeat(" ", l.gap), Overwrite: true}),
		)
		if err != nil {
			return "", err
		}
		parts = append(parts, screen.wrap(part.Title, "", "")+lastPadding.ReplaceAllString(text, "\n"))
	}
	return strings.Join(parts, "\n"), nil
}

// lastPadding includes the reset that tablewriter puts after a coloured cell's padding.
var lastPadding = regexp.MustCompile(" +(\x1b\\[0m)?\n")

func (t Table) render(headings []string, spell func(column int, c Cell) string, options ...tablewriter.Option) (string, error) {
	var alignment tw.CellAlignment
	for _, c := range t.Columns {
		side := tw.AlignRight
		if c.Words {
			side = tw.AlignLeft
		}
		alignment.PerColumn = append(alignment.PerColumn, side)
	}
	var b strings.Builder
	table := tablewriter.NewTable(&b, append(options,
		tablewriter.WithHeaderAutoFormat(tw.Off), tablewriter.WithEastAsian(tw.Off),
		tablewriter.WithHeaderAutoWrap(tw.WrapNone), tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithHeaderAlignmentConfig(alignment), tablewriter.WithRowAlignmentConfig(alignment),
	)...)
	table.Header(headings)
	for _, row := range t.Rows {
		texts := make([]string, len(row))
		for i, c := range row {
			texts[i] = spell(i, c)
		}
		if err := table.Append(texts); err != nil {
			return "", err
		}
	}
	err := table.Render()
	return b.String(), err
}

var verdictColors = map[results.Verdict][]color.Attribute{
	results.Safe:         {color.FgGreen},
	results.Overlap:      {color.FgYellow},
	results.Inconclusive: {color.FgCyan},
	results.Stuck:        {color.FgMagenta, color.Bold},
	results.Unsafe:       {color.FgRed, color.Bold},
	results.Broken:       {color.FgRed, color.Bold},
}

func paint(text string, verdict results.Verdict, colored bool) string {
	attributes, ok := verdictColors[verdict]
	if !colored || !ok {
		return text
	}
	brush := color.New(attributes...)
	brush.EnableColor() // the caller has looked at the terminal and at NO_COLOR
	return brush.Sprint(text)
}
