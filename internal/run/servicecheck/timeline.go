package servicecheck

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/results"
)

// jobSide is the column of a background job.
const jobSide = 3

// A line is a request, with the side that sent it.
type line struct {
	*request
	side int
}

func (p *play) lines() (lines []line) {
	owners := map[int64]int{} // by connection
	for _, r := range slices.Concat(p.earlier, p.recording.soFar()) {
		if !r.plumbing {
			owners[r.Connection] = p.sideOf(r, owners[r.Connection])
			lines = append(lines, line{r, owners[r.Connection]})
		}
	}
	// A poll that begins a transaction and finds work belongs with that work.
	next := map[int64]line{}
	for i, l := range slices.Backward(lines) {
		work, goesOn := next[l.Connection]
		if l.side == jobSide && l.begun && goesOn && !work.begun && work.ends == nil {
			lines[i].side = work.side
		}
		next[l.Connection] = lines[i]
	}
	return lines
}

func (p *play) isHeld(r *request) bool {
	return p.held != nil && r.Connection == p.held.Connection && r.At == p.held.At
}

// sideOf tells whose request it is. That is certain until the held request goes on. After that, on
// an instance that serves both, it is taken to be of whoever last used its connection.
func (p *play) sideOf(r *request, owner int) int {
	var active []int
	for side, c := range p.calls {
		asking := slices.ContainsFunc(
			c.exchanges,
			func(e exchange) bool { return e.sentAt < r.At && r.At < e.repliedAt },
		)
		held := side == 0 && p.held != nil && p.held.At < r.At && r.At < p.releasedAt
		reaches := r.tap.Instance == c.instance+1 || c.isCommand() && r.tap.Instance == 0
		if asking && !held && reaches && (!r.noise || p.scripts[c.action].has(r, 1)) {
			active = append(active, side+1)
		}
	}
	switch {
	case p.isHeld(r):
		return 1
	case len(active) == 1:
		return active[0]
	case r.noise && active == nil:
		return jobSide
	case len(p.calls) == 1 || len(p.calls[1].exchanges) > 0 && r.At < p.calls[1].exchanges[0].sentAt:
		return 1
	case p.held == nil || p.crashes || r.At < p.releasedAt:
		return 2
	case owner == jobSide:
		return 1
	}
	return cmp.Or(owner, 1)
}

// timeline folds what plays no part: a job's other business, and in a long story the SQL on other tables.
func (p *play) timeline(lines []line, cause gap) (sides []string, statements []results.Statement) {
	const longStory = 24
	type event struct {
		at int64
		results.Statement
	}
	var events []event
	for side, c := range p.calls {
		sides = append(sides, p.sides[side])
		if !c.isCommand() {
			sides[side] += fmt.Sprint(", instance ", c.instance+1)
		}
		answer := results.Statement{Side: side + 1, Text: "answer: " + p.answer(c.result)}
		events = append(events, event{c.answeredAt, answer})
	}
	if p.held != nil && !p.crashes {
		events = append(events, event{p.releasedAt, results.Statement{Side: 1, Text: "the held request goes on"}})
	}
	lines = slices.DeleteFunc(slices.Clone(lines), func(l line) bool {
		return l.side == jobSide && (l.reads || !slices.ContainsFunc(l.subjects, p.lens.isContested))
	})
	for _, l := range lines {
		s := results.Statement{Side: l.side, Server: l.tap.Name, Text: abbreviate(l.Shape) + keyLabel(l, lines)}
		part := !l.reads && (cause.on == "" || slices.Contains(l.subjects, cause.on)) ||
			cause.first != nil && l.habit == cause.first.habit
		s.Folded = !part && l.tap.IsSQL() && l.subjects != nil && (len(lines) > longStory || p.readsStill(l.request))
		if p.isHeld(l.request) {
			s.Mark, s.Folded = p.mark(), false
		}
		if l.begun {
			begin := results.Statement{Side: s.Side, Server: s.Server, Text: "BEGIN", Folded: len(lines) > longStory}
			events = append(events, event{l.At, begin})
		}
		events = append(events, event{l.At, s})
		if l.side == jobSide {
			sides = append(append(sides, "")[:jobSide-1], "a background job")
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	for _, e := range events {
		last := len(statements) - 1
		if last >= 0 && statements[last].Side == e.Side && statements[last].Text == e.Text &&
			statements[last].Mark+e.Mark == "" {
			statements[last].Times = max(1, statements[last].Times) + 1
		} else {
			statements = append(statements, e.Statement)
		}
	}
	return sides, statements
}

// keyLabel numbers the keys of requests that look alike, where they differ. In SQL those are the calls that name
// no table, such as an advisory lock's.
func keyLabel(l line, lines []line) string {
	keyOf := func(r *request) string {
		if r.tap.IsSQL() && r.subjects == nil && r.Object != "" {
			return fmt.Sprint(r.Digest)
		}
		return strings.Join(r.Keys[:min(1, len(r.Keys))], "")
	}
	var keys []string
	for _, other := range lines {
		alike := other.tap.Name == l.tap.Name && other.Object == l.Object && (!l.tap.IsSQL() || other.Shape == l.Shape)
		if alike && !slices.Contains(keys, keyOf(other.request)) {
			keys = append(keys, keyOf(other.request))
		}
	}
	if len(keys) < 2 {
		return ""
	}
	return fmt.Sprintf(" (key %d)", slices.Index(keys, keyOf(l.request))+1)
}

func (p *play) mark() string {
	switch {
	case p.losesReply:
		return "its reply is lost"
	case p.crashes:
		return "killed before this is sent"
	}
	return "held back here"
}

var columnList = regexp.MustCompile(
	`(?i)(SELECT (?:DISTINCT )?)[^()]{40,}?( FROM )|(INTO \S+ ?\()[^()]{40,}(\))|(RETURNING ).{40,}`)

// abbreviate leaves out an ORM's long lists of columns, and keeps the end, where FOR UPDATE stands.
func abbreviate(shape string) string {
	const start, end = 12, 6
	words := strings.Fields(columnList.ReplaceAllString(shape, "$1$3$5...$2$4"))
	if len(words) > 2*start {
		words = slices.Replace(words, start, len(words)-end, "...")
	}
	return display.Clip(strings.Join(words, " "), display.MaxText)
}
