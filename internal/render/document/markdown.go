package document

import (
	"io"
	"regexp"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/results"
)

// WriteMarkdown writes GitHub's flavour of Markdown.
func WriteMarkdown(w io.Writer, blocks []Block) error {
	_, err := io.WriteString(w, paragraphs(asText(blocks), markdown))
	return err
}

func markdown(block Block) (text string) {
	switch b := block.(type) {
	case heading:
		return "## " + escapeLine(string(b))
	case Paragraph:
		return paragraphs(b, escapeLine)
	case List:
		text = title(b.Title)
		for _, item := range b.Items {
			text += "- " + escapeLine(item.line())
			under := paragraphs(asText(item.Blocks), markdown)
			if under != "" {
				text += "\n" + indented(under, "  ") + "\n"
			}
		}
	case Legend:
		for _, term := range b {
			text += "- " + escapeLine(term.Text+": "+term.Meaning)
		}
	case Table:
		return b.markdown()
	case Sides:
		return markdown(b.drawing(pipeWidth))
	case Command:
		return escapeLine(b.Lead) + markdown(Drawing{b.Line})
	case Drawing:
		if len(b) > 0 { // no line can close the fence, because a fence is indented by three spaces at most
			return "```\n" + indented(b.lines(), "    ") + "```\n"
		}
	}
	return text
}

func (t Table) markdown() string {
	var out strings.Builder
	headings := "|"
	rule := "|"
	for _, c := range t.Columns {
		headings += " " + escape(c.Heading) + " |"
		if c.Words {
			rule += ":--|"
		} else {
			rule += "--:|"
		}
	}
	for _, row := range t.Rows {
		for _, c := range row {
			text := escape(c.Text)
			if c.Verdict.WorseThan(results.Safe) {
				text = "**" + text + "**"
			}
			out.WriteString("| " + text + " ")
		}
		out.WriteString("|\n")
	}
	return title(t.Title) + headings + "\n" + rule + "\n" + out.String()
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

// escapeLine gives a whole line, whose start could also open a list.
func escapeLine(text string) string {
	if text == "" {
		return ""
	}
	return blockMarkup.ReplaceAllString(escape(text), `$1\$2`) + "\n"
}

func title(text string) string {
	if text == "" {
		return ""
	}
	return "**" + escape(text) + "**\n\n"
}
