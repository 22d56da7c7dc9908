package figure

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Span is a piece of an expression that knows where it stands, so that an
// error can point at it.
type Span struct {
	Text       string
	expression string
	offset     int
}

// Terms splits an expression at its commas, leaving out empty terms.
func Terms(expression string) []Span {
	// cmd.exe hands over the single quotes that a POSIX shell would remove.
	rest := Span{expression, expression, 0}.trim(func(r rune) bool { return r == '\'' || unicode.IsSpace(r) })
	var terms []Span
	for rest.Text != "" {
		term := rest
		rest = Span{}
		if comma := strings.IndexByte(term.Text, ','); comma >= 0 {
			term, rest = term.Cut(comma, comma+1)
		}
		if term.Text != "" {
			terms = append(terms, term)
		}
	}
	return terms
}

// Cut gives what stands before byte from and after byte to, without the spaces around.
func (s Span) Cut(from, to int) (before, after Span) {
	before = Span{s.Text[:from], s.expression, s.offset}
	after = Span{s.Text[to:], s.expression, s.offset + to}
	return before.trim(unicode.IsSpace), after.trim(unicode.IsSpace)
}

// Errorf is a one-line error that gives the span's column.
func (s Span) Errorf(format string, args ...any) error {
	column := 1 + utf8.RuneCountInString(s.expression[:s.offset])
	return fmt.Errorf("column %d of %q: %w", column, s.expression, fmt.Errorf(format, args...))
}

func (s Span) trim(unwanted func(rune) bool) Span {
	rest := strings.TrimLeftFunc(s.Text, unwanted)
	return Span{strings.TrimRightFunc(rest, unwanted), s.expression, s.offset + len(s.Text) - len(rest)}
}
