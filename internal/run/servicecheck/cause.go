package servicecheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/conn/protocol"
)

// A gap is the two requests of one side between which the other must not come.
type gap struct {
	// side counts from 1. first is nil if the gap comes before all its requests.
	side        int
	first, then *request
	// on is the table or the key, and changedBy the side that wrote to it in the gap, if any.
	on        string
	changedBy int
}

// gapIn relies on the search going through the requests in order. Holding the one before did no harm,
// so that one opens the gap.
func (p *play) gapIn(lines []line) gap {
	g := gap{side: 1, then: p.held}
	var blocked *request
	for _, l := range lines {
		if l.side == 1 && l.At < p.held.At && !p.readsStill(l.request) && l.tap.Server != protocol.HTTP {
			g.first = cmp.Or(l.ends, l.request)
		}
		if l.side == 2 && l.At < p.releasedAt && p.waited {
			blocked = l.request
		}
	}
	g.on = p.subjectOf(cmp.Or(g.first, p.held))
	// A transaction's first read fixes its snapshot, so the one that is stale may come after the held request.
	for _, l := range lines {
		stale := l.side == 1 && l.At >= p.held.At && l.reads && l.ends == nil
		if stale && (g.first == nil || g.first.opens && !p.overwrites(lines, g.on)) &&
			p.overwrites(lines, p.subjectOf(l.request)) {
			g.first, g.on = l.request, p.subjectOf(l.request)
		}
	}
	// Where the first holds a lock, the gap is the second's: it read without one, and now waits to write.
	if blocked != nil && g.first != nil && !g.first.reads {
		on := p.subjectOf(blocked)
		for _, l := range lines {
			if l.side == 2 && l.At < blocked.At && l.reads && slices.Contains(l.subjects, on) && blocked.writes(on) {
				g = gap{side: 2, first: cmp.Or(l.ends, l.request), then: blocked, on: on, changedBy: 1}
			}
		}
	}
	for _, l := range slices.Backward(lines) {
		switch {
		case l.At < p.held.At || !l.writes(g.on) || p.crashes || g.side == 2:
		case l.side == 1:
			g.then = l.request
		default:
			g.changedBy = l.side
		}
	}
	return g
}

// overwrites tells whether the second changes a table. Another buyer's new order is no concern of the first's.
func (p *play) overwrites(lines []line, table string) bool {
	return slices.ContainsFunc(lines, func(l line) bool {
		return l.side == 2 && l.writes(table) && (p.onePerson || l.Verb != "INSERT")
	})
}

// subjectOf chooses the table that a request is about. A view or a function hides its tables, so what
// ended differently counts for more than the text.
func (p *play) subjectOf(r *request) string {
	var differing, changed []string
	for _, run := range p.closest {
		for _, f := range p.lens.differences(p.ending, run.ending) {
			differing = append(differing, bareName(f.table))
		}
	}
	for _, c := range p.ending.changes {
		if c.Server == r.tap.Server {
			changed = append(changed, bareName(c.Table))
		}
	}
	written := only(r.subjects, func(name string) bool {
		return !r.tap.IsSQL() || p.lens.written[name] || slices.Contains(changed, name)
	})
	likely := slices.Concat(only(written, func(name string) bool { return slices.Contains(differing, name) }), written)
	hidden := only(slices.Concat(p.held.subjects, differing), func(name string) bool {
		return slices.Contains(changed, name)
	})
	if r.reads && !p.readsStill(r) { // a read can only go stale where the other writes
		suspects := likely
		if len(suspects) == 0 {
			suspects = slices.Concat(hidden, changed)
		}
		lines := p.lines()
		likely = append(only(suspects, func(name string) bool { return p.overwrites(lines, name) }), likely...)
	}
	return slices.Concat(likely, hidden, r.subjects, []string{cmp.Or(r.Object, r.tap.Name)})[0]
}

func (r *request) writes(name string) bool {
	return !r.reads && r.ends == nil && r.Verb != "SELECT" && slices.Contains(r.subjects, name)
}

func (p *play) explain(g gap) string {
	short := func(r *request) string { return display.Clip(abbreviate(r.Shape), 70) }
	victim, other := p.called(g.side-1), p.called(2-g.side)
	if g.changedBy == jobSide {
		other = "a background job"
	}
	switch {
	case p.losesReply:
		return fmt.Sprintf("Instance %d lost its connection after the server ran %s, before the reply arrived.",
			p.held.tap.Instance, short(p.held))
	case p.crashes:
		return fmt.Sprintf("Instance %d was killed as it was about to send %s.", p.held.tap.Instance, short(p.held))
	case g.first == nil:
		return sentence("%s overtakes %s, which is delayed before it sends %s.", other, victim, short(p.held))
	case !g.first.reads && g.first.Verb != "SELECT":
		return sentence("on %s, %s comes between two requests of %s: %s, and then %s.",
			g.on, other, victim, short(g.first), short(g.then))
	}
	later, meanwhile := "acts on what it read", "comes in between"
	if g.then.writes(g.on) {
		later = "writes to it"
	}
	if g.changedBy != 0 {
		meanwhile = "changes it in between"
	}
	return sentence("%s reads %s, and later %s. ", victim, g.on, later) + sentence("%s %s.", other, meanwhile)
}

func sentence(format string, values ...any) string {
	text := fmt.Sprintf(format, values...)
	return strings.ToUpper(text[:1]) + text[1:]
}
