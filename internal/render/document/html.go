package document

import (
	_ "embed"
	"html/template"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed sort.js
	sortJS string
)

// What one block may add to a page.
const (
	maxRows    = 1000
	MaxItems   = 200
	maxCommand = 32 << 10
)

// WriteHTML writes one page that works offline. Where rows or items are left out
// to bound its size, it says so.
func WriteHTML(w io.Writer, blocks []Block) error {
	// Parsed here and not at start-up, which every worker process would pay for.
	layout := template.New("page")
	depth := 0
	said := map[string]int{}
	_, err := layout.Funcs(template.FuncMap{
		"prose": prose, "sign": sign, "verdictCell": VerdictCell,
		"command": command, "sane": display.Sane,
		"name":  func(text string) string { return display.Clip(text, display.MaxName) },
		"text":  func(text string) string { return display.Clip(text, 2*display.MaxText) },
		"depth": func() int { return depth },
		// A plan would repeat each explanation under every experiment.
		"isNew": func(explanation string) bool {
			said[explanation]++
			return said[explanation] == 1
		},
		// Each type of block has the template of its name.
		"draw": func(blocks []Block) (template.HTML, error) {
			var out strings.Builder
			depth++
			defer func() { depth-- }()
			for _, block := range blocks {
				for _, part := range bounded(block) {
					if err := layout.ExecuteTemplate(&out, reflect.TypeOf(part).Name(), part); err != nil {
						return "", err
					}
				}
			}
			return template.HTML(out.String()), nil
		},
	}).Parse(pageHTML)
	if err != nil {
		return err
	}
	return layout.Execute(w, map[string]any{
		"Style": template.CSS(pageCSS), "Script": template.JS(sortJS), "Blocks": blocks,
	})
}

// bounded gives what is drawn of a block, and the note that owns up to the rest.
func bounded(block Block) (parts []Block) {
	var note string
	switch b := block.(type) {
	case nil, Drawing:
		return nil
	case Section:
		if isEmpty(b) {
			return nil
		}
		if b.ID+b.Title == "" { // it only groups, and must not make the headings in it smaller
			for _, inner := range b.Blocks {
				parts = append(parts, bounded(inner)...)
			}
			return parts
		}
	case Table:
		if len(b.Rows) > maxRows {
			slices.SortStableFunc(b.Rows, func(x, y []Cell) int { return worstRank(y) - worstRank(x) })
			b.Rows, note = display.FirstOf(b.Rows, maxRows, "results, worst verdicts first")
		}
		block = b
		if !b.Matrix { // which shrinks its cells instead
			return append(mapped(b.split(pageWidth), func(part Table) Block { return part }), Aside{note})
		}
	case List:
		b.Items, note = display.FirstOf(b.Items, MaxItems, "entries")
		block = b
	}
	return []Block{block, Aside{note}}
}

// pageWidth is how many characters of a table fit in a window of 1280 pixels, also
// in a font as wide as DejaVu Sans.
const pageWidth = 124

func isEmpty(block Block) bool {
	switch b := block.(type) {
	case Section:
		return !slices.ContainsFunc(b.Blocks, func(b Block) bool { return !isEmpty(b) })
	case List:
		return len(b.Items) == 0
	case Table:
		return len(b.Rows) == 0
	case Aside:
		return strings.Join(b, "") == ""
	case Hint:
		return true // it needs something to explain
	}
	return block == nil
}

// A page shows a verdict by word, sign and colour, so that any one is enough.
var signs = []string{"", "✓", "≈", "?", "■", "✕", "✕"} // by severity

func sign(c Cell) string {
	s := signs[c.Verdict.Severity()]
	if s != c.Text {
		return s
	}
	return ""
}

func worstRank(row []Cell) (worst int) {
	for _, c := range row {
		worst = max(worst, c.Verdict.Severity())
	}
	return worst
}

func prose(sentence string) template.HTML {
	names := strings.NewReplacer(openName, "<code>", closeName, "</code>")
	return template.HTML(names.Replace(template.HTMLEscapeString(sentence)))
}

// command is whole or absent, since half of one would do something else. It
// keeps the line breaks and tabs of quoted arguments, and hides nothing.
func command(line string) string {
	if len(line) > maxCommand {
		return "# The command is too long to show; the run saved as JSON has it."
	}
	return betweenBreaks.ReplaceAllStringFunc(line, display.Line)
}

var betweenBreaks = regexp.MustCompile("[^\n\t]+")
