package document

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fatih/color"
	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/results"
)

func (t Table) width(headings []string, gap int) int {
	total := gap * (len(headings) - 1)
	for i, heading := range headings {
		widest := 0
		for line := range strings.SplitSeq(heading, "\n") {
			widest = max(widest, utf8.RuneCountInString(line))
		}
		for _, row := range t.Rows {
			widest = max(widest, utf8.RuneCountInString(row[i].Text))
		}
		total += widest
	}
	return total
}

func (t Table) headings() []string {
	headings := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		headings[i] = display.Line(c.Heading)
	}
	return headings
}

// fit makes a wide table with hyphens in its headings, as the fault matrix has,
// narrower: first by breaking those headings, then by closing the gaps.
func (t Table) fit() (headings []string, gap int) {
	headings = t.headings()
	hyphenated := func(heading string) bool { return strings.Contains(heading, "-") }
	if t.width(headings, 2) <= Width || !slices.ContainsFunc(headings, hyphenated) {
		return headings, 2
	}
	for i, heading := range headings {
		headings[i] = strings.Replace(heading, "-", "-\n", 1)
	}
	if t.width(headings, 2) <= MaxWidth {
		return headings, 2
	}
	return headings, 1
}

// part is the table with its keys and the columns from one index up to another.
func (t Table) part(from, to int) Table {
	part := Table{Columns: slices.Concat(t.Columns[:t.Keys], t.Columns[from:to])}
	for _, row := range t.Rows {
		part.Rows = append(part.Rows, slices.Concat(row[:t.Keys], row[from:to]))
	}
	return part
}

func (t Table) terminal(colored bool) (string, error) {
	split := slices.IndexFunc(t.Columns[min(t.Keys+1, len(t.Columns)):], func(c Column) bool { return c.Break })
	if split >= 0 && t.width(t.headings(), 2) > MaxWidth {
		left, right := t.part(t.Keys, t.Keys+1+split), t.part(t.Keys+1+split, len(t.Columns))
		left.Title, right.Keys = t.Title, t.Keys
		first, err := left.terminal(colored)
		if err != nil {
			return "", err
		}
		second, err := right.terminal(colored)
		return first + "\n" + second, err
	}
	headings, gap := t.fit()
	text, err := t.render(headings, func(c Cell) string { return paint(c, colored) },
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders:  tw.BorderNone,
			Symbols:  tw.NewSymbols(tw.StyleNone),
			Settings: tw.Settings{Separators: tw.SeparatorsNone, Lines: tw.LinesNone},
		})),
		tablewriter.WithPadding(tw.Padding{Right: strings.Repeat(" ", gap), Overwrite: true}),
	)
	return wrap(t.Title, "", "") + lastPadding.ReplaceAllString(text, "\n"), err
}

// lastPadding includes the reset that tablewriter puts after a coloured cell's padding.
var lastPadding = regexp.MustCompile(" +(\x1b\\[0m)?\n")

func (t Table) render(headings []string, spell func(Cell) string, options ...tablewriter.Option) (string, error) {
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
			texts[i] = spell(c)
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

func paint(c Cell, colored bool) string {
	text := display.Line(c.Text)
	attributes, ok := verdictColors[c.Verdict]
	if !colored || !ok {
		return text
	}
	brush := color.New(attributes...)
	brush.EnableColor() // the caller has looked at the terminal and at NO_COLOR
	return brush.Sprint(text)
}
