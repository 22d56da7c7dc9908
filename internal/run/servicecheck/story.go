package servicecheck

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/results"
)

// finding tells a violation with both buyers' statements, in the order in which they were sent.
func (p *play) finding(evidence string) results.Finding {
	f := results.Finding{Experiment: p.String(), Evidence: display.Join(" ", evidence, p.cause()), Again: p.Again(p.String())}
	for side, c := range p.calls {
		f.Sides = append(f.Sides, fmt.Sprintf("%s, instance %d", p.sides[side], c.instance+1))
	}
	lines := p.requestLines()
	for side, c := range p.calls {
		lines = append(lines, line{c.answeredAt, results.Statement{Side: side + 1, Text: "answer: " + p.answer(c.result)}})
	}
	if p.point != nil && p.scene != crashing {
		lines = append(lines, line{p.releasedAt, results.Statement{Side: 1, Text: "the held request goes on"}})
	}
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(a.at, b.at) })
	f.Statements = shorten(lines)
	return f
}

type line struct {
	at int64
	results.Statement
}

// cause says what lockbench did.
func (p *play) cause() string {
	if p.point == nil {
		return "This needs no race: the second came after the first had finished."
	}
	request, instance := display.Clip(abbreviate(p.held.Shape), 70), p.held.tap.Instance
	switch {
	case p.losesReply:
		return fmt.Sprintf("Instance %d had lost its connection after the server ran %s, before the reply arrived.", instance, request)
	case p.scene == crashing:
		return fmt.Sprintf("Instance %d had been killed as it was about to send %s.", instance, request)
	}
	return fmt.Sprintf("It happens when %s is delayed, as it was here for %v.", request, time.Duration(p.releasedAt-p.held.At).Round(time.Millisecond))
}

func (p *play) mark() string {
	switch {
	case p.losesReply:
		return "its reply is lost"
	case p.scene == crashing:
		return "killed before this is sent"
	}
	return "held back here"
}

func (p *play) requestLines() (lines []line) {
	// begun has each connection's BEGIN, which is shown only if a purchase's statement follows.
	begun, marked := map[int64]*request{}, false
	for _, r := range slices.Concat(p.earlier, p.recording.soFar()) {
		if r.Verb == "BEGIN" || r.Verb == "START" {
			begun[r.Connection] = r
		} else if r.endsTransaction() {
			delete(begun, r.Connection)
		}
		if !r.matters {
			continue
		}
		s := results.Statement{Side: p.sideOf(r), Server: string(r.tap.Server), Text: abbreviate(r.Shape)}
		if !marked && p.held != nil && r.Connection == p.held.Connection && r.At == p.held.At {
			s.Side, s.Mark, marked = 1, p.mark(), true
		}
		if begin := begun[r.Connection]; begin != nil {
			lines = append(lines, line{begin.At, results.Statement{Side: s.Side, Server: s.Server, Text: begin.Shape}})
			delete(begun, r.Connection)
		}
		lines = append(lines, line{r.At, s})
	}
	return lines
}

// sideOf tells whose request it is. That is certain until the held request goes on. After that,
// on an instance that serves both, it is the first's if the first still has to send one like it.
func (p *play) sideOf(r *request) int {
	switch {
	case len(p.calls) == 1 || r.At < p.calls[1].sentAt:
		return 1
	case p.point == nil || p.scene == crashing || r.At < p.releasedAt:
		return 2
	case r.isSQL() && r.Connection == p.held.Connection && r.At < p.calls[0].answeredAt, p.settling == 0 && r.At > p.calls[1].answeredAt:
		return 1
	case r.tap.Instance != p.held.tap.Instance, p.settling == 0 && r.At > p.calls[0].answeredAt:
		return 2
	}
	rest := p.script.points[slices.IndexFunc(p.script.points, func(other point) bool { return other.name == p.point.name })+1:]
	if !p.sameInstance || slices.ContainsFunc(rest, func(other point) bool { return other.key == r.key }) {
		return 1
	}
	return 2
}

var columnList = regexp.MustCompile(`(?i)(SELECT (?:DISTINCT )?)[^()]{40,}?( FROM )|(INTO \S+ ?\()[^()]{40,}(\))|(RETURNING ).{40,}`)

// abbreviate leaves out an ORM's long lists of columns, and keeps the end, where FOR UPDATE stands.
func abbreviate(shape string) string {
	const longest, end = 200, 50
	text := []rune(columnList.ReplaceAllString(shape, "$1$3$5...$2$4"))
	if len(text) > longest {
		return string(text[:longest-end]) + " ... " + string(text[len(text)-end:])
	}
	return string(text)
}

// shorten folds a request that was repeated, and then leaves out the reads that are furthest from the mark.
func shorten(lines []line) (statements []results.Statement) {
	const most = 60
	for _, l := range lines {
		if last := len(statements) - 1; last >= 0 && statements[last].Side == l.Side && statements[last].Text == l.Text && statements[last].Mark+l.Mark == "" {
			statements[last].Times = max(1, statements[last].Times) + 1
		} else {
			statements = append(statements, l.Statement)
		}
	}
	if len(statements) <= most {
		return statements
	}
	mark := slices.IndexFunc(statements, func(s results.Statement) bool { return s.Mark != "" })
	var kept []results.Statement
	for i, left := 0, 0; i < len(statements); i++ {
		s := statements[i]
		if !plainRead.MatchString(s.Text) || rowLock.MatchString(s.Text) || max(i-mark, mark-i) <= most/10 {
			kept, left = append(kept, s), 0
			continue
		}
		if left == 0 || kept[len(kept)-1].Side != s.Side {
			kept, left = append(kept, results.Statement{Side: s.Side}), 0
		}
		left++
		kept[len(kept)-1].Text = "... " + display.Count(left, "read")
	}
	return kept
}

var plainRead = regexp.MustCompile(`(?i)^(SELECT .* FROM|[HM]?GET(ALL)?) `)
