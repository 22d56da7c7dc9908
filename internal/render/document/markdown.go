package document

import (
	"io"
	"regexp"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/results"
)

// WriteMarkdown writes GitHub's flavour of Markdown.
func WriteMarkdown(w io.Writer, blocks []Block) error {
	return write(w, blocks, func(block Block) (string, error) {
		switch b := block.(type) {
		case heading:
			return "## " + escape(string(b)) + "\n", nil
		case Paragraph:
			return b.markdown(), nil
		case List:
			return b.markdown(), nil
		case Legend:
			return b.markdown(), nil
		case Drawing:
			return b.markdown(""), nil
		case Table:
			return b.markdown()
		}
		return "", nil
	})
}

var (
	// The last three stop mentions, issue links and bare addresses from becoming links.
	inlineMarkup = strings.NewReplacer(
		`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`,
		"&", "&amp;", "<", "&lt;", ">", "&gt;", "@", `\@`, "#", `\#`, "://", `\://`)
	blockMarkup = regexp.MustCompile(`^([0-9]*)([-+=]|[.)] )`)
)

func escape(text string) string {
	return inlineMarkup.Replace(strings.TrimSpace(display.Line(text)))
}

// escapeLine is for text that begins a line, where it could also open a list.
func escapeLine(text string) string { return blockMarkup.ReplaceAllString(escape(text), `$1\$2`) }

func (p Paragraph) markdown() string {
	var lines []string
	for _, line := range p {
		if line != "" {
			lines = append(lines, escapeLine(line)+"\n")
		}
	}
	return strings.Join(lines, "\n")
}

func (l List) markdown() string {
	var b strings.Builder
	for _, item := range l.Items {
		b.WriteString("- " + escapeLine(item.line()) + "\n")
		b.WriteString(item.Sides.drawing(widestSides).markdown("  "))
		if item.Again != "" {
			b.WriteString(Drawing{item.Again}.markdown("  "))
		}
	}
	return title(l.Title) + b.String()
}

func (l Legend) markdown() string {
	var list List
	for _, term := range l {
		list.Items = append(list.Items, Item{About: term.Text, Text: term.Meaning})
	}
	return list.markdown()
}

func (d Drawing) markdown(indent string) string {
	if len(d) == 0 {
		return ""
	}
	// No line can close the fence, because a fence is indented by three spaces at most.
	return indent + "```\n" + d.lines(indent+"    ") + indent + "```\n"
}

func (t Table) markdown() (string, error) {
	headings := t.headings()
	for i, heading := range headings {
		headings[i] = escape(heading)
	}
	text, err := t.render(headings, func(_ int, c Cell) string {
		if c.Verdict.WorseThan(results.Safe) {
			return "**" + escape(c.Text) + "**"
		}
		return escape(c.Text)
	}, tablewriter.WithRenderer(renderer.NewMarkdown()))
	return title(t.Title) + text, err
}

func title(text string) string {
	if text == "" {
		return ""
	}
	return "**" + escape(text) + "**\n\n"
}
