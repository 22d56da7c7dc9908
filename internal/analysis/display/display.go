// Package display spells figures and names for people, the same way everywhere.
package display

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// Line makes text safe to print as one line of a terminal. Line breaks and tabs
// become spaces; other control and direction characters become visible escapes.
func Line(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		switch {
		case unicode.IsSpace(r):
			b.WriteByte(' ')
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Sane keeps a value within what can be drawn and spelt, whatever a file holds.
func Sane(v float64) float64 {
	if math.IsNaN(v) || math.Abs(v) < 1e-6 {
		return 0
	}
	return min(max(v, -1e11), 1e11)
}

// Number gives three significant digits, or a whole number from 100 up.
func Number(v float64) string {
	v = Sane(v)
	if v == 0 || math.Abs(v) >= 100 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64) // just formatted, so it parses
	return Exact(rounded)
}

// Exact gives every digit, with no exponent.
func Exact(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// Ms spells a measured time given in milliseconds, such as 0.05ms, 416ms or 1.05s.
func Ms(ms float64) string {
	if ms >= 999.5 {
		return Number(ms/1000) + "s"
	}
	return Number(math.Round(ms*1000)/1000) + "ms"
}

// ExactMs spells a time that was set rather than measured, without rounding.
func ExactMs(ms float64) string {
	ms = Sane(ms)
	if ms >= 1000 && math.Mod(ms, 100) == 0 {
		return Exact(ms/1000) + "s"
	}
	return Exact(ms) + "ms"
}

// Count gives n and its noun, such as "1 buyer" or "4 processes".
func Count[N int | int64](n N, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "s"):
		return fmt.Sprintf("%d %ses", n, noun)
	case strings.HasSuffix(noun, "y"):
		return fmt.Sprintf("%d %sies", n, noun[:len(noun)-1])
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// RoundUp gives the next of 1, 2, 5, 10, 20 and so on.
func RoundUp(v float64) float64 {
	decade := math.Pow(10, math.Floor(math.Log10(v)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*decade >= v {
			return factor * decade
		}
	}
	return 10 * decade
}
