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
	find   func(*reply, *cookies) (value string, found bool)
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
	case c.slot >= 0 && c.slot < known.columns || indexOf([]string{"buyer", "item"}, c.Name) >= 0,
		known.variant != "" && c.Name == "variant":
		return c, errors.New("has a name that lockbench or a column of --buyers fills already; choose another")
	case c.slot < 0:
		c.slot, known.names = len(known.names), append(known.names, c.Name)
	}
	switch query := c.Query; c.Source {
	case "json":
		path := strings.TrimPrefix(jsonPathIndex.ReplaceAllString(strings.TrimPrefix(query, "$"), ".$1"), ".")
		c.inBody, c.find = true, func(r *reply, _ *cookies) (string, bool) {
			found := gjson.GetBytes(r.sent, path)
			return found.String(), found.Type != gjson.Null
		}
	case "regex":
		pattern, err := regexp.Compile(query)
		if err != nil {
			return c, fmt.Errorf("has a mistake in its regex: %w", err)
		}
		c.inBody, c.find = true, func(r *reply, _ *cookies) (string, bool) {
			groups := pattern.FindSubmatch(r.bodyFor(query))
			// The first group that took part is the value, and without groups the whole match is.
			i := slices.IndexFunc(groups[min(1, len(groups)):], func(group []byte) bool { return group != nil })
			if groups == nil {
				return "", false
			}
			return string(groups[i+1]), true
		}
	case "header":
		c.find = func(r *reply, _ *cookies) (string, bool) { return r.Header(query) }
	case "cookie":
		c.find = func(_ *reply, jar *cookies) (string, bool) { return jar.latest(query) }
	default:
		return c, fmt.Errorf("cannot come from %q; write json, regex, header or cookie", c.Source)
	}
	return c, nil
}

// capture takes what a step's last reply has. A header may also have come with a redirect before it.
func (v *Visit) capture(s *step, r *reply) (err error) {
	for _, c := range s.captures {
		value, found := c.find(r, &v.cookies)
		if !found && c.Source == "header" {
			value, found = r.earlierHeaders[c.Query]
		}
		switch {
		case found && len(value) <= longestCapture:
			v.values[c.slot] = value
		case found:
			err = fmt.Errorf("with a value for {%s} that is over the limit of %d KiB", c.Name, longestCapture>>10)
		case err == nil:
			err = fmt.Errorf("with nothing to capture as {%s}, by %s %s", c.Name, c.Source, c.Query)
		}
	}
	return err
}

// noteHeaders keeps those of a redirect that the step captures.
func (r *reply) noteHeaders(s *step) {
	for _, c := range s.captures {
		if c.Source != "header" {
			continue
		}
		if value, found := r.Header(c.Query); found {
			if r.earlierHeaders == nil {
				r.earlierHeaders = map[string]string{}
			}
			r.earlierHeaders[c.Query] = value
		}
	}
}
