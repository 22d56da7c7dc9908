package display

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// The most characters shown of a name and of a message, where room is bounded.
const (
	MaxName = 60
	MaxText = 500
)

// Clip keeps the first limit characters of a text, as a Line.
func Clip(text string, limit int) string {
	line := Line(text[:min(len(text), (limit+1)*utf8.UTFMax)])
	if utf8.RuneCountInString(line) > limit {
		return string([]rune(line)[:limit]) + "…"
	}
	return line
}

// Join leaves out the parts that are empty.
func Join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

// Shortened counts the words past the limit in place of naming them.
func Shortened(words []string, limit int) []string {
	if len(words) <= limit+1 {
		return words
	}
	return append(words[:limit:limit], fmt.Sprint(len(words)-limit, " more"))
}

// List joins words as a sentence does.
func List(words []string, limit int) string {
	words = Shortened(words, limit)
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " and " + words[last]
}

// FirstOf bounds a list, and gives the note that owns up to it.
func FirstOf[T any](all []T, limit int, what string) ([]T, string) {
	if len(all) <= limit {
		return all, ""
	}
	return all[:limit], fmt.Sprintf("Showing %d of %d %s. The run saved as JSON has them all.", limit, len(all), what)
}
