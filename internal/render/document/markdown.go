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
	return write(w, blocks, Block.markdown)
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

func (p Paragraph) markdown() (string, error) {
	text := joinMapped(p, func(line string) string { return escapeLine(line) + "\n\n" })
	return strings.TrimSuffix(text, "\n"), nil
}

func (l List) markdown() (string, error) {
	if len(l.Items) == 0 {
		return "", nil
	}
	return title(l.Title) + joinMapped(l.Items, func(item string) string { return "- " + escapeLine(item) + "\n" }), nil
}

func (d Drawing) markdown() (string, error) {
	if len(d) == 0 {
		return "", nil
	}
	// No line can close the fence, because a fence is indented by three spaces at most.
	return "```\n" + joinMapped(d, func(line string) string { return "    " + strings.TrimRight(display.Line(line), " ") + "\n" }) + "```\n", nil
}

func (t Table) markdown() (string, error) {
	headings := t.headings()
	for i, heading := range headings {
		headings[i] = escape(heading)
	}
	text, err := t.render(headings, func(c Cell) string {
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
