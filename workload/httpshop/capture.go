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
	slot int
	find func(*walk) (value string, found bool)
}

// jsonPathIndex is [0] or ['name'], as JSONPath and JavaScript write what gjson writes after a dot.
var jsonPathIndex = regexp.MustCompile(`\[['"]?([\w-]+)['"]?\]`)

var errNoName = errors.New("needs a name of letters, digits and _ that starts with a letter")

// addCapture also adds the name to the scope. Its errors follow that name.
func (s *scope) addCapture(to *step, written Capture) error {
	c := capture{Capture: written, slot: indexOf(s.names, written.Name)}
	switch {
	case !placeholder.IsName(c.Name):
		return errNoName
	case c.slot >= 0 && c.slot < len(s.Columns) || indexOf([]string{"buyer", "item"}, c.Name) >= 0,
		s.Variant != "" && c.Name == "variant":
		return errors.New("has a name that lockbench or a column of --buyers fills already; choose another")
	case c.slot < 0:
		c.slot = len(s.names)
		s.names = append(s.names, c.Name)
	}
	query := c.Query
	switch c.Source {
	case "json":
		to.needsBody = true
		path := strings.TrimPrefix(jsonPathIndex.ReplaceAllString(strings.TrimPrefix(query, "$"), ".$1"), ".")
		c.find = func(w *walk) (string, bool) {
			found := gjson.GetBytes(w.reply.sent, path)
			return found.String(), found.Type != gjson.Null
		}
	case "regex":
		pattern, err := regexp.Compile(query)
		if err != nil {
			return fmt.Errorf("has a mistake in its regex: %w", err)
		}
		to.needsBody = true
		asSent := spellsOut.MatchString(query)
		c.find = func(w *walk) (string, bool) {
			groups := pattern.FindSubmatch(w.reply.body(asSent))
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
		return fmt.Errorf("cannot come from %q; write json, regex, header or cookie", c.Source)
	}
	to.captures = append(to.captures, c)
	s.captures = append(s.captures, c)
	return nil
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
