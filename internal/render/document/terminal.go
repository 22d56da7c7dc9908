package document

import (
	"io"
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

// WriteTerminal writes plain text, with ANSI colours if asked.
func WriteTerminal(w io.Writer, blocks []Block, colored bool) error {
	return write(w, blocks, func(b Block) (string, error) { return b.terminal(colored) })
}

func write(w io.Writer, blocks []Block, render func(Block) (string, error)) error {
	var parts []string
	for _, block := range blocks {
		text, err := render(block)
		if err != nil {
			return err
		}
		if text != "" {
			parts = append(parts, text)
		}
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n"))
	return err
}

func (p Paragraph) terminal(bool) (string, error) {
	return joinMapped(p, func(line string) string { return wrap(line, "", "  ") }), nil
}

func (l List) terminal(bool) (string, error) {
	if len(l.Items) == 0 {
		return "", nil
	}
	return wrap(l.Title, "", "") + joinMapped(l.Items, func(item string) string {
		if l.Unbroken {
			return "  " + display.Line(item) + "\n"
		}
		return wrap(item, "  ", "    ")
	}), nil
}

func (d Drawing) terminal(bool) (string, error) {
	return joinMapped(d, func(line string) string { return strings.TrimRight(display.Line(line), " ") + "\n" }), nil
}

func joinMapped(texts []string, change func(string) string) string {
	var b strings.Builder
	for _, text := range texts {
		b.WriteString(change(text))
	}
	return b.String()
}

// wrap breaks text between words. A line may run a little over rather than
// leave a word or two on the next.
func wrap(text, indent, hanging string) string {
	text = display.Line(text)
	if text == "" {
		return ""
	}
	if len(indent)+utf8.RuneCountInString(text) <= MaxWidth {
		return indent + text + "\n"
	}
	var b strings.Builder
	b.WriteString(indent)
	column := len(indent)
	for i, word := range strings.Fields(text) {
		length := utf8.RuneCountInString(word)
		if i > 0 && column+1+length > Width {
			b.WriteString("\n" + hanging)
			column = len(hanging)
		} else if i > 0 {
			b.WriteByte(' ')
			column++
		}
		b.WriteString(word)
		column += length
	}
	return b.String() + "\n"
}

// Width is the number of terminal columns that the table takes, with two spaces
// between its columns.
func (t Table) Width() int { return t.width(t.headings(), 2) }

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

func (t Table) terminal(colored bool) (string, error) {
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
