package document

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lockbench/lockbench/internal/analysis/display"
)

// WriteTerminal writes plain text, with ANSI colours if asked.
func WriteTerminal(w io.Writer, blocks []Block, colored bool) error {
	return write(w, blocks, func(block Block) (string, error) {
		switch b := block.(type) {
		case heading:
			title := display.Line(string(b))
			return title + "\n" + strings.Repeat("=", min(utf8.RuneCountInString(title), Width)) + "\n", nil
		case Paragraph:
			return joinMapped(b, func(line string) string { return wrap(line, "", "  ") }), nil
		case List:
			return b.terminal(), nil
		case Drawing:
			return b.lines(""), nil
		case Table:
			return b.terminal(colored)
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
			// As one paragraph, so that no line begins with a strategy's name as a table's row does.
			flat = append(flat, Paragraph{plain(strings.Join(slices.Concat([]string{"Answer:", b.Headline}, b.Alerts, b.Details), " "))})
		case Legend:
			var lines Drawing
			for _, term := range b {
				lines = append(lines, fmt.Sprintf("  %-8s %s", term.Text, term.Meaning))
			}
			flat = append(flat, lines)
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
	for _, block := range asText(blocks) {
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

func (l List) terminal() string {
	var b strings.Builder
	b.WriteString(wrap(l.Title, "", ""))
	indent := "  "
	if l.Title == "" {
		indent = ""
	}
	for _, item := range l.Items {
		if l.Unbroken {
			b.WriteString(indent + display.Line(item.line()) + "\n")
		} else {
			b.WriteString(wrap(item.line(), indent, indent+"  "))
		}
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
	if before, command, found := strings.Cut(text, ": lockbench --"); found { // whole, for copying
		return wrap(before+":", indent, hanging) + hanging + "lockbench --" + command + "\n"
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
