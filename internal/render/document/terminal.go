package document

import (
	"cmp"
	"fmt"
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

// room is the longest line of a table. No layout would suit a narrower screen.
func (t Terminal) room() int { return max(cmp.Or(t.Width, pipeWidth), 2*narrowestProse) }

// WriteTerminal writes plain text that fits the screen.
func WriteTerminal(w io.Writer, blocks []Block, screen Terminal) error {
	return write(w, blocks, func(block Block) (string, error) {
		switch b := block.(type) {
		case heading:
			title := screen.wrap(string(b), "", "")
			return title + strings.Repeat("=", widestOf(strings.Split(title, "\n"))) + "\n", nil
		case Paragraph:
			return joinMapped(b, func(line string) string { return screen.wrap(line, "", "  ") }), nil
		case List:
			return b.terminal(screen), nil
		case Legend:
			return b.terminal(screen), nil
		case Drawing:
			return b.lines(""), nil
		case Table:
			return b.terminal(screen)
		}
		return "", nil
	})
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
		case Answer:
			// The details are indented, so that no line begins with a strategy's name as a table's row does.
			details := slices.Concat(b.Details, b.Alerts)
			for i := range details {
				details[i] = plain(details[i])
			}
			flat = append(flat, List{Title: "Answer: " + plain(b.Headline), Items: Items(details...)})
		default:
			if !isEmpty(b) {
				flat = append(flat, b)
			}
		}
	}
	return flat
}

func write(w io.Writer, blocks []Block, render func(Block) (string, error)) error {
	var parts []string
	for _, block := range asText(explainOnce(blocks)) {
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

func (i Item) line() string { return display.Join(": ", i.About, i.Text) }

func (l Legend) terminal(screen Terminal) string {
	var b strings.Builder
	widest := 0
	for _, term := range l {
		widest = max(widest, widthOf(term.Text))
	}
	for _, term := range l {
		indent := fmt.Sprintf("  %-*s  ", widest, term.Text)
		b.WriteString(screen.wrap(term.Meaning, indent, strings.Repeat(" ", len(indent))))
	}
	return b.String()
}

func (l List) terminal(screen Terminal) string {
	var b strings.Builder
	b.WriteString(screen.wrap(l.Title, "", "    "))
	indent := "  "
	if l.Title == "" {
		indent = ""
	}
	for _, item := range l.Items {
		if l.Unbroken && screen.Width == 0 {
			b.WriteString(indent + display.Line(item.line()) + "\n")
		} else {
			b.WriteString(screen.wrap(item.line(), indent, indent+"  "))
		}
		b.WriteString(item.Sides.drawing(min(screen.room(), widestSides) - len(indent) - 2).lines(indent + "  "))
		if item.Again != "" {
			b.WriteString(indent + "  Again: " + display.Line(item.Again) + "\n")
		}
	}
	return b.String()
}

func (d Drawing) lines(indent string) string {
	return joinMapped(d, func(line string) string { return strings.TrimRight(indent+display.Line(line), " ") + "\n" })
}

func joinMapped(texts []string, change func(string) string) string {
	var b strings.Builder
	for _, text := range texts {
		b.WriteString(change(text))
	}
	return b.String()
}

// wrap breaks text between words. Where there is room, a line may run a little over
// rather than leave a word or two on the next.
func (t Terminal) wrap(text, indent, hanging string) string {
	text = display.Line(text)
	if text == "" {
		return ""
	}
	if len(indent)+widthOf(text) <= min(t.room(), pipeWidth) {
		return indent + text + "\n"
	}
	if at := closingCommand.FindStringIndex(text); at != nil { // whole, for copying
		return t.wrap(text[:at[0]+1], indent, hanging) + hanging + text[at[0]+2:] + "\n"
	}
	room := min(t.room(), Width)
	return indent + strings.Join(breakLines(text, room-len(indent), room-len(hanging)), "\n"+hanging) + "\n"
}

// closingCommand finds the command with which a sentence ends.
var closingCommand = regexp.MustCompile(`: lockbench ([a-z]+ )?--`)
