package htmlpage

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// The most characters shown of a name and of a message.
const (
	maxName = 60
	maxText = 500
)

// absent stands for a figure that was not measured.
const absent = "–"

// clip keeps the first limit characters of s, on one line. Characters that
// reorder text would garble the sentence around it, so they go too.
func clip(s string, limit int) string {
	var out strings.Builder
	for _, r := range s {
		if limit--; limit < 0 {
			return out.String() + "…"
		}
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			r = ' '
		}
		out.WriteRune(r)
	}
	return out.String()
}

func name(s string) string { return clip(s, maxName) }

// count groups thousands with commas.
func count[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// number gives three significant digits, and all of a whole part.
func number(v float64) string {
	size := math.Abs(v)
	if size >= 99.95 && size < 1e12 {
		return count(int64(math.Round(v)))
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}

// duration spells milliseconds in a unit that suits them.
func duration(ms float64) string {
	switch size := math.Abs(ms); {
	case size == 0:
		return "0"
	case size < 0.1:
		return number(ms*1000) + "\u00a0µs"
	case size < 999.5:
		return number(ms) + "\u00a0ms"
	}
	return number(ms/1000) + "\u00a0s"
}

// plural counts a noun whose plural adds an s.
func plural[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(n) + " " + noun
}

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

// joined leaves out the empty parts.
func joined(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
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
