package httpshop

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/lockbench/lockbench/internal/sys/placeholder"
)

// longestCapture keeps the people who wait at the barrier small.
const longestCapture = 64 << 10

// A capture fills one of a visit's values from a reply.
type capture struct {
	Capture
	slot   int
	inBody bool
	find   func(*walk) (value string, found bool)
}

// jsonPathIndex is [0] or ['name'], as JSONPath and JavaScript write what gjson writes after a dot.
var jsonPathIndex = regexp.MustCompile(`\[['"]?([\w-]+)['"]?\]`)

var errNoName = errors.New("needs a name of letters, digits and _ that starts with a letter")

// newCapture also adds the name to the scope. Its errors follow that name.
func newCapture(written Capture, known *scope) (capture, error) {
	c := capture{Capture: written, slot: indexOf(known.names, written.Name)}
	switch {
	case !placeholder.IsName(c.Name):
		return c, errNoName
	case c.slot >= 0 && c.slot < len(known.Columns) || indexOf([]string{"buyer", "item"}, c.Name) >= 0,
		known.Variant != "" && c.Name == "variant":
		return c, errors.New("has a name that lockbench or a column of --buyers fills already; choose another")
	case c.slot < 0:
		c.slot = len(known.names)
		known.names = append(known.names, c.Name)
	}
	query := c.Query
	c.inBody = c.Source == "json" || c.Source == "regex"
	switch c.Source {
	case "json":
		path := strings.TrimPrefix(jsonPathIndex.ReplaceAllString(strings.TrimPrefix(query, "$"), ".$1"), ".")
		c.find = func(w *walk) (string, bool) {
			found := gjson.GetBytes(w.reply.sent, path)
			return found.String(), found.Type != gjson.Null
		}
	case "regex":
		pattern, err := regexp.Compile(query)
		if err != nil {
			return c, fmt.Errorf("has a mistake in its regex: %w", err)
		}
		body := bodyFor(query)
		c.find = func(w *walk) (string, bool) {
			groups := pattern.FindSubmatch(body(&w.reply))
			if groups == nil {
				return "", false
			}
			// The first group that took part is the value, and without groups the whole match is.
			i := slices.IndexFunc(groups[1:], func(group []byte) bool { return group != nil })
			return string(groups[i+1]), true
		}
	case "header":
		c.find = func(w *walk) (string, bool) {
			if value, found := w.reply.Header(query); found {
				return value, true
			}
			value, found := w.redirected[query]
			return value, found
		}
	case "cookie":
		c.find = func(w *walk) (string, bool) { return w.cookies.latest(query) }
	default:
		return c, fmt.Errorf("cannot come from %q; write json, regex, header or cookie", c.Source)
	}
	return c, nil
}

// capture takes what a step's last reply has.
func (w *walk) capture(s *step) (err error) {
	for _, c := range s.captures {
		value, found := c.find(w)
		switch {
		case found && len(value) <= longestCapture:
			w.values[c.slot] = value
		case found:
			err = fmt.Errorf("with a value for {%s} that is over the limit of %d KiB", c.Name, longestCapture>>10)
		case err == nil:
			err = fmt.Errorf("with nothing to capture as {%s}, by %s %s", c.Name, c.Source, c.Query)
		}
	}
	return err
}

// noteHeaders keeps those of a redirect that the step captures.
func (w *walk) noteHeaders(s *step) {
	headers := map[string]string{}
	for _, c := range s.captures {
		if value, found := c.find(w); found && c.Source == "header" {
			headers[c.Query] = value
		}
	}
	w.redirected = headers
}
