package servicecheck

import (
	"fmt"
	"slices"
	"strings"
)

// A point is a request at which an action can be held back.
type point struct {
	*request
	name string
	// occurrence counts the action's requests of that kind, from 1.
	occurrence int
	// cast is that of a recording that had it, and recordings is how many had it.
	cast, recordings int
	// background means that it is sent after the action has been answered.
	background bool
	// repeats means that the same values were sent before, as a poll's are, so it need not always come.
	repeats bool
}

// A counter numbers the requests of each kind. Noise is counted apart, since a job may add to it.
type counter map[string]int

func (c counter) next(r *request) int {
	c[r.slot()]++
	return c[r.slot()]
}

func (r *request) slot() string {
	if r.noise {
		return r.habit
	}
	return r.kind
}

// A take is one recording of an action that ran alone.
type take struct {
	requests           []*request
	sentAt, answeredAt int64
}

// pointsOf lists the requests that any take has, in the order of the first that has them. What looks
// like noise is the action's own if it comes before the answer in every take.
func pointsOf(takes []take) (points []point) {
	for cast, t := range takes {
		seen, place := counter{}, 0
		for n, r := range t.requests {
			late := r.At > t.answeredAt
			if r.plumbing || r.noise && late {
				continue
			}
			p := point{request: r, occurrence: seen.next(r), cast: cast}
			p.repeats = slices.ContainsFunc(t.requests[:n], func(old *request) bool {
				return old.habit == r.habit && old.Digest == r.Digest
			})
			if i := slices.IndexFunc(points, p.is); i >= 0 {
				place = i
			} else {
				points = slices.Insert(points, place, p)
			}
			points[place].recordings++
			points[place].background = points[place].background || late
			place++
		}
	}
	points = slices.DeleteFunc(points, func(p point) bool { return p.noise && p.recordings < len(takes) })
	name(points)
	return points
}

func (p point) is(other point) bool {
	return p.slot() == other.slot() && p.occurrence == other.occurrence
}

// name leaves out what a commit ends, where that is clear, and numbers the points that share a name.
func name(points []point) {
	taken := map[string]int{}
	for i, p := range points {
		name, _, _ := strings.Cut(p.kind, after)
		if slices.ContainsFunc(points, func(other point) bool {
			return other.kind != p.kind && strings.HasPrefix(other.kind, name+after)
		}) {
			name = p.kind
		}
		taken[name]++
		if taken[name] > 1 {
			name += fmt.Sprint("-", taken[name])
		}
		points[i].name = name
	}
}

// inert tells whether holding a request is the same as holding the next one: it only reads plain tables that
// nothing has written to, whether by a statement's text or by what changed, and it fixes no snapshot.
func (c *Check) inert(r *request) bool {
	return c.restores && !c.holdsAll && !r.opens && r.tap.IsSQL() && r.subjects != nil && c.readsStill(r) &&
		!slices.ContainsFunc(r.subjects, func(table string) bool { return !c.traffic.tables[table] })
}

// readsStill tells whether a request only reads what nothing is known to write to.
func (c *Check) readsStill(r *request) bool {
	return r.reads && !slices.ContainsFunc(r.subjects, func(name string) bool {
		plain, known := c.traffic.tables[name]
		return c.lens.written[name] || known && !plain
	})
}

// survey learns from a run whether any request could not be read, and which tables have been written to.
func (c *Check) survey(requests []*request) {
	for _, r := range requests {
		if r.Unreadable != "" {
			c.search.Doubt(fmt.Sprintf("the service's connection to {%s} is %s, so lockbench cannot see its requests. "+
				"Turn that off for this test, for example with sslmode=disable or useSSL=false",
				r.tap.Name, r.Unreadable), c.Promises...)
		}
	}
	if c.data == nil {
		return
	}
	tables := map[string]bool{}
	for _, table := range c.data.Tables() {
		name := bareName(table.Name)
		plain, twice := tables[name]
		tables[name] = table.Plain && (plain || !twice)
	}
	if len(tables) != len(c.traffic.tables) {
		c.traffic.readBefore.Clear()
	}
	c.traffic.tables = tables
}

// bareName is a table's name as a statement's subjects have it.
func bareName(table string) string {
	return strings.ToLower(strings.Trim(table[strings.LastIndexByte(table, '.')+1:], "\"`"))
}
