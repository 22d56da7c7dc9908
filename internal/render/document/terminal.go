package document

import (
	"cmp"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
)

// A Terminal is where plain text goes.
type Terminal struct {
	// Color adds ANSI colours.
	Color bool
	// Width is the screen's number of columns, and zero for a pipe or a file.
	Width int
}

// A screen is the part of a Terminal that a block is drawn in.
type screen struct {
	// room is the longest line of a table.
	room                  int
	color, pipe, unbroken bool
}

// WriteTerminal writes plain text that fits the screen.
func WriteTerminal(w io.Writer, blocks []Block, t Terminal) error {
	room := max(cmp.Or(t.Width, pipeWidth), 2*narrowestProse) // no layout would suit a narrower screen
	s := screen{room: room, color: t.Color, pipe: t.Width == 0}
	_, err := io.WriteString(w, paragraphs(asText(blocks), s.draw))
	return err
}

func (s screen) draw(block Block) (text string) {
	switch b := block.(type) {
	case heading:
		title := s.wrap(string(b), "", "")
		return title + strings.Repeat("=", widestOf(strings.Split(title, "\n"))) + "\n"
	case Paragraph:
		for _, line := range b {
			text += s.wrap(line, "", "  ")
		}
	case Legend:
		widest := widestOf(mapped(b, func(t Term) string { return t.Text }))
		for _, term := range b {
			text += s.wrap(term.Meaning, "  "+letters.FillRight(term.Text, widest+2), strings.Repeat(" ", widest+4))
		}
	case List:
		return s.list(b)
	case Table:
		return s.table(b)
	case Sides:
		return b.drawing(s.room).lines()
	case Drawing:
		return b.lines()
	case Command:
		if b.Below {
			return Drawing{b.Lead, "  " + b.Line}.lines()
		}
		return Drawing{b.Lead + " " + b.Line}.lines()
	}
	return text
}

func (s screen) list(l List) string {
	var out strings.Builder
	out.WriteString(s.wrap(l.Title, "", "    "))
	indent := "  "
	if l.Title == "" {
		indent = ""
	}
	s.unbroken = l.Unbroken && s.pipe
	inner := s
	inner.room -= len(indent) + 2
	for i, item := range l.Items {
		out.WriteString(s.wrap(item.line(), indent, indent+"  "))
		out.WriteString(indented(paragraphs(asText(item.Blocks), inner.draw), indent+"  "))
		if len(item.Blocks) > 1 && i < len(l.Items)-1 {
			out.WriteString("\n")
		}
	}
	return out.String()
}

// wrap breaks text between words. Where there is room, a line may run a little over
// rather than leave a word or two on the next.
func (s screen) wrap(text, indent, hanging string) string {
	text = display.Line(text)
	if text == "" {
		return ""
	}
	if s.unbroken || len(indent)+widthOf(text) <= min(s.room, pipeWidth) {
		return indent + text + "\n"
	}
	margin := strings.Repeat(" ", len(indent))
	lines := breakLines(text, min(s.room, Width)-len(indent), hanging[len(indent):])
	return indent + strings.ReplaceAll(lines, "\n", "\n"+margin) + "\n"
}

type heading string

// asText leaves the few kinds of block that the terminal and Markdown draw.
func asText(blocks []Block) (flat []Block) {
	for _, block := range blocks {
		switch b := block.(type) {
		case Section:
			if b.Title != "" {
				flat = append(flat, heading(b.Title))
			}
			flat = append(flat, asText(b.Blocks)...)
		case Aside:
			flat = append(flat, Paragraph(b))
		case Hint:
			flat = append(flat, Paragraph(b))
		case Answer:
			// The details are indented, so that no line begins with a strategy's name as a table's row does.
			details := mapped(slices.Concat(b.Details, b.Alerts), plain)
			flat = append(flat, ListOf("Answer: "+plain(b.Headline), details))
		default:
			if !isEmpty(b) {
				flat = append(flat, b)
			}
		}
	}
	return flat
}

// paragraphs puts an empty line between those that draw anything.
func paragraphs[T any](all []T, draw func(T) string) string {
	return display.Join("\n", mapped(all, draw)...)
}

var lineWithText = regexp.MustCompile(`(?m)^.`)

func indented(text, indent string) string { return lineWithText.ReplaceAllString(text, indent+"$0") }

func (i Item) line() string { return display.Join(": ", i.About, i.Text) }

func (d Drawing) lines() (text string) {
	for _, line := range d {
		text += strings.TrimRight(display.Line(line), " ") + "\n"
	}
	return text
}
