package htmlpage

import (
	"fmt"
	"html/template"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lockbench/lockbench/internal/analysis/display"
)

// The most characters shown of a name and of a message.
const (
	maxName = 60
	maxText = 500
)

// absent stands for a figure that was not measured.
const absent = "–"

// clip keeps the first limit characters of s, on one line.
func clip(s string, limit int) string {
	line := []rune(display.Line(s[:min(len(s), (limit+1)*utf8.UTFMax)]))
	if len(line) > limit {
		return string(line[:limit]) + "…"
	}
	return string(line)
}

func name(s string) string { return clip(s, maxName) }

// A strategy may be called "none", so sentences set names apart. The marks are
// control characters, which clip lets no one else's text have.
const openCode, closeCode = "\x01", "\x02"

func code(s string) string { return openCode + name(s) + closeCode }

func prose(sentence string) template.HTML {
	return template.HTML(strings.NewReplacer(openCode, "<code>", closeCode, "</code>").Replace(template.HTMLEscapeString(sentence)))
}

func plain(sentence string) string {
	return strings.NewReplacer(openCode, "", closeCode, "").Replace(sentence)
}

// sane keeps a value within what can be drawn and labelled.
func sane(v float64) float64 {
	if math.IsNaN(v) || math.Abs(v) < 1e-6 {
		return 0
	}
	return min(max(v, -1e11), 1e11)
}

func count[N int | int64](n N) string { return strconv.FormatInt(int64(n), 10) }

func number(v float64) string { return display.Number(sane(v)) }

// duration spells a measured time, and setting one that was asked for.
func duration(ms float64) string { return display.Ms(sane(ms)) }

func setting(ms float64) string { return display.ExactMs(sane(ms)) }

func exact(v float64) string { return display.Exact(sane(v)) }

// shortened counts the words past the limit in place of naming them.
func shortened(words []string, limit int) []string {
	if len(words) <= limit+1 {
		return words
	}
	return append(words[:limit:limit], count(len(words)-limit)+" more")
}

// list joins words as a sentence does.
func list(words []string, limit int) string {
	words = shortened(words, limit)
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " and " + words[last]
}

func nonEmpty(parts ...string) []string {
	return slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" })
}

func joined(separator string, parts ...string) string {
	return strings.Join(nonEmpty(parts...), separator)
}

// when is the text if the condition holds, and otherwise empty.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// firstOf bounds a list, and gives the note that owns up to it.
func firstOf[T any](all []T, limit int, what string) ([]T, string) {
	if len(all) <= limit {
		return all, ""
	}
	return all[:limit], fmt.Sprintf("Showing %s of %s %s; the run saved as JSON has them all.", count(limit), count(len(all)), what)
}
