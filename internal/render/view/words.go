package view

import (
	"fmt"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
)

// The parts of a report's sentences. What has nothing to say is empty, and documents leave that out.

// maxNamed is the most strategies that one sentence names.
const maxNamed = 5

func either(condition bool, text, otherwise string) string {
	if condition {
		return text
	}
	return otherwise
}

// when is the text if the condition holds, and otherwise empty.
func when(condition bool, text string) string { return either(condition, text, "") }

func whenf(condition bool, format string, args ...any) string {
	return when(condition, fmt.Sprintf(format, args...))
}

// fill is empty without a value.
func fill(format, value string) string { return whenf(value != "", format, value) }

func sentences(all ...string) string { return display.Join(" ", all...) }

func whole[N int | int64](n N) string { return fmt.Sprint(n) }

func name(text string) string { return display.Clip(text, display.MaxName) }

func code(text string) string { return document.Name(name(text)) }

func listed(names []string, limit int) string { return display.List(mapped(names, name), limit) }

func coded(strategies []string) string { return display.List(mapped(strategies, code), maxNamed) }

func named(rows []*result) string { return coded(strategiesOf(rows)) }

func commas(texts []string) string { return strings.Join(texts, ", ") }

func is(subjects []string) string { return either(len(subjects) == 1, "is", "are") }

func was(subjects []string) string { return either(len(subjects) == 1, "was", "were") }

func inBrackets(text string) string { return fill(" (%s)", display.Clip(text, display.MaxText)) }
