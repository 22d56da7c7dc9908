package httpshop

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/lockbench/lockbench/internal/sys/placeholder"
)

// A text is part of a request, cut at its placeholders so that filling it in is
// only appending.
type text []piece

// A piece is fixed text and then, if it has an escape, one value.
type piece struct {
	fixed  string
	slot   int
	escape escape
}

// These stand for {item} and {variant}, which are not among a visit's values.
const (
	itemSlot    = -1
	variantSlot = -2
)

func (t text) fill(out []byte, v *Visit) []byte {
	for _, p := range t {
		out = append(out, p.fixed...)
		switch {
		case p.escape == nil:
		case p.slot == itemSlot:
			out = strconv.AppendInt(out, int64(v.item), 10)
		default:
			out = append(out, p.escape(v.values[p.slot])...)
		}
	}
	return out
}

// A mark stands for a placeholder while a URL is parsed, which leaves letters
// and digits as they are.
const markFormat = "lockbenchcolumn%dend"

var mark = regexp.MustCompile(`lockbenchcolumn(\d+)end`)

// A scope is the names that a step can use: the columns, and what the steps before it capture.
type scope struct {
	Config
	*program
	names []string
}

func indexOf(names []string, name string) int {
	return slices.IndexFunc(names, func(known string) bool { return placeholder.Same(known, name) })
}

// marked replaces the placeholders by marks. In a single request without --buyers, other braces are text.
func (s *scope) marked(typed string) (marked string, err error) {
	strict := s.Columns != nil || s.Flow != nil
	marked = placeholder.Replace(typed, func(name string) (string, bool) {
		slot := indexOf(s.names, name)
		switch {
		case name == "variant" && s.Variant != "":
			slot = variantSlot
		case slot >= 0 && strict:
		case name == "buyer" || strict && placeholder.Same(name, "buyer"):
			slot = 0
		case name == "item":
			slot = itemSlot
		case !strict || selectsFields(typed, name):
			return "", false
		case name == "variant":
			err = errors.New("has {variant}, which nothing fills in: name the designs to compare with --variant")
		default:
			err = s.unknown(name)
		}
		return fmt.Sprintf(markFormat, slot-variantSlot), true
	})
	return marked, cmp.Or(s.checkBraces(typed), err)
}

func (s *scope) checkBraces(typed string) error {
	return placeholder.CheckBraces(typed, func(name string) bool {
		return indexOf(s.names, name) >= 0 || ownName.MatchString(name)
	})
}

func (s *scope) unknown(name string) error {
	if s.Flow == nil {
		return fmt.Errorf("has {%s}, and --buyers has no such column", name)
	}
	return fmt.Errorf("has {%s}, which no earlier step captures and no column of --buyers gives; "+
		"if the braces are meant as text, put a space after the first", name)
}

// upTo is the scope of an operation, which knows only the first names. The others keep their slots.
func (s scope) upTo(names int) *scope {
	s.names = slices.Concat(s.names[:names], slices.Repeat([]string{"?"}, len(s.names)-names))
	return &s
}

var graphQL = regexp.MustCompile(`"query"\s*:`)

// selectsFields recognises GraphQL's own braces, as in addItem(id: 1) {code}.
func selectsFields(text, name string) bool {
	return graphQL.MatchString(text) && regexp.MustCompile(`[\w)]\s*\{`+regexp.QuoteMeta(name)+`\}`).MatchString(text)
}

// An escape keeps a value text in the place where it lands.
type escape = func(string) string

// cut divides marked text. A nil escape is for JSON, where each value's depends on what precedes it.
func (s *scope) cut(marked string, escape escape) (t text) {
	from := 0
	for _, at := range mark.FindAllStringSubmatchIndex(marked, -1) {
		if n, err := strconv.Atoi(marked[at[2]:at[3]]); err == nil && n+variantSlot < len(s.names) {
			p := piece{marked[from:at[0]], n + variantSlot, escape}
			if escape == nil {
				p.escape = inJSON(marked[:at[0]])
			}
			if p.slot == variantSlot {
				p = piece{fixed: p.fixed + p.escape(s.Variant)}
			}
			t = append(t, p)
			from = at[1]
		}
	}
	return append(t, piece{fixed: marked[from:]})
}

func asItIs(value string) string { return value }

// inHeader keeps a value on its line. HTTP has no escape for a control character.
func inHeader(value string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r == 0x7f {
			return ' '
		}
		return r
	}, value)
}

// inCookie also keeps a value from starting another cookie.
func inCookie(value string) string { return strings.ReplaceAll(inHeader(value), ";", "%3B") }

var jsonScalar = regexp.MustCompile(`^(-?(0|[1-9]\d*)(\.\d+)?|true|false)$`)

// asJSONValue quotes whatever is not a number or a truth value.
func asJSONValue(value string) string {
	if jsonScalar.MatchString(value) {
		return value
	}
	return `"` + placeholder.InJSON(value) + `"`
}

// inGraphQLQuery finds what a query's JSON string has so far.
var inGraphQLQuery = regexp.MustCompile(`"query"\s*:\s*("(?:[^"\\]|\\.)*\{(?:[^"\\]|\\.)*)$`)

func inJSON(before string) escape {
	query := inGraphQLQuery.FindStringSubmatch(before)
	switch {
	case query != nil && placeholder.InString(gjson.Parse(query[1]+`"`).Str): // GraphQL's strings have JSON's escapes
		return func(value string) string { return placeholder.InJSON(placeholder.InJSON(value)) }
	case placeholder.InString(before):
		return placeholder.InJSON
	}
	return asJSONValue
}

func isJSON(marked string) bool { return json.Valid([]byte(mark.ReplaceAllString(marked, "1"))) }

func bodyEscape(contentType, marked string) escape {
	contentType = strings.ToLower(contentType)
	switch {
	case strings.Contains(contentType, "urlencoded"):
		return placeholder.InURL
	case strings.Contains(contentType, "xml"):
		return html.EscapeString
	case strings.Contains(contentType, "json") || isJSON(marked) && strings.ContainsAny(marked, `{["`):
		return nil
	}
	return asItIs
}
