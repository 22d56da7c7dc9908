package httpshop

import (
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/sys/placeholder"
)

// A text is part of a request, cut at its placeholders so that filling it in is
// only appending.
type text []piece

// A piece is fixed text and then, if it has an escape, one value.
type piece struct {
	fixed  string
	column int
	escape func(string) string
}

// itemColumn stands for {item}, which is no column.
const itemColumn = -1

func (t text) fill(out []byte, row []string, item int) []byte {
	for _, p := range t {
		out = append(out, p.fixed...)
		switch {
		case p.escape == nil:
		case p.column == itemColumn:
			out = strconv.AppendInt(out, int64(item), 10)
		default:
			out = append(out, p.escape(row[p.column])...)
		}
	}
	return out
}

// A mark stands for a placeholder while a URL is parsed, which leaves letters
// and digits as they are.
const markFormat = "lockbenchcolumn%dend"

var mark = regexp.MustCompile(`lockbenchcolumn(\d+)end`)

// marked replaces the placeholders by marks.
func (c Config) marked(typed string) (marked string, err error) {
	marked = placeholder.Replace(typed, func(name string) (string, bool) {
		column := slices.IndexFunc(c.Columns, func(column string) bool { return placeholder.Same(column, name) })
		switch {
		case column >= 0:
		case name == "buyer" || c.Columns != nil && placeholder.Same(name, "buyer"):
			column = 0
		case name == "item":
			column = itemColumn
		default:
			if c.Columns != nil {
				err = fmt.Errorf("has {%s}, and --buyers has no such column", name)
			}
			return "", false
		}
		return fmt.Sprintf(markFormat, column-itemColumn), true
	})
	return marked, err
}

// cut divides marked text. escapeAfter picks each value's escape by what precedes it.
func (c Config) cut(marked string, escapeAfter func(before string) func(string) string) (t text) {
	from := 0
	for _, at := range mark.FindAllStringSubmatchIndex(marked, -1) {
		if n, err := strconv.Atoi(marked[at[2]:at[3]]); err == nil && n <= max(1, len(c.Columns)) {
			t = append(t, piece{marked[from:at[0]], n + itemColumn, escapeAfter(marked[:at[0]])})
			from = at[1]
		}
	}
	return append(t, piece{fixed: marked[from:]})
}

func always(escape func(string) string) func(string) func(string) string {
	return func(string) func(string) string { return escape }
}

func asItIs(value string) string { return value }

// inURL serves a path, a query and a form: not every reader takes + for a space.
func inURL(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }

// inHeader keeps a value on its line. HTTP has no escape for a control character.
func inHeader(value string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r == 0x7f {
			return ' '
		}
		return r
	}, value)
}

func inJSONString(value string) string {
	quoted, _ := json.Marshal(value) // a string cannot fail
	return string(quoted[1 : len(quoted)-1])
}

var jsonScalar = regexp.MustCompile(`^(-?(0|[1-9]\d*)(\.\d+)?|true|false)$`)

// asJSONValue quotes whatever is not a number or a truth value.
func asJSONValue(value string) string {
	if jsonScalar.MatchString(value) {
		return value
	}
	return `"` + inJSONString(value) + `"`
}

func inJSON(before string) func(string) string {
	quoted := false
	for i := 0; i < len(before); i++ {
		switch before[i] {
		case '\\':
			i++
		case '"':
			quoted = !quoted
		}
	}
	if quoted {
		return inJSONString
	}
	return asJSONValue
}

func isJSON(marked string) bool { return json.Valid([]byte(mark.ReplaceAllString(marked, "1"))) }

func bodyEscape(contentType, marked string) func(string) func(string) string {
	switch contentType = strings.ToLower(contentType); {
	case strings.Contains(contentType, "urlencoded"):
		return always(inURL)
	case strings.Contains(contentType, "xml"):
		return always(html.EscapeString)
	case strings.Contains(contentType, "json") || isJSON(marked) && strings.ContainsAny(marked, `{["`):
		return inJSON
	}
	return always(asItIs)
}
