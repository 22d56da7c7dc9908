package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/audit/promise"
)

const (
	repeats = 3
	// mostWays bounds the findings under one rule: one bug can show in many experiments.
	mostWays = 4
	// mostCandidates is how many experiments of one way are repeated before it is let go.
	mostCandidates = 3
	// plainest is the first of all experiments.
	plainest = "contention/other-process"
)

// A finding is a violation, and the experiment that showed it.
type finding struct {
	promise.Violation
	outcome
}

// way tells findings apart. Damage that outlasts an experiment is told by the kind
// of fault that did it, and not by what the owners were doing at the time.
func (f finding) way() string {
	switch {
	case f.plain:
		return "plain"
	case f.At <= f.aftermath:
		return f.experiment.way
	}
	way := "afterwards"
	for _, fault := range f.history.Faults {
		switch {
		case fault.Effect == promise.Withheld && fault.End-fault.Begin > f.traits.Moment():
			return "after a lost hold"
		case fault.Effect != promise.Withheld && fault.Effect != promise.Stalled:
			way = "after a failure"
		}
	}
	return way
}

// explainedBy is the finding of a plain experiment of which v is only a consequence.
func (s *subject) explainedBy(v promise.Violation) (finding, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.findings {
		if f.plain && f.Rule.Explains(v.Rule) {
			return f, true
		}
	}
	return finding{}, false
}

func (s *subject) explained(v promise.Violation) bool {
	_, found := s.explainedBy(v)
	return found
}

// suspects groups what the outcomes show by way, each in the order of the experiments.
func (s *subject) suspects(outcomes []outcome) (ways [][]finding) {
	for _, o := range outcomes {
		for _, v := range o.Violations {
			f := finding{v, o}
			same := func(other finding) bool {
				return other.Rule == v.Rule && other.Promise == v.Promise && other.way() == f.way()
			}
			if s.explained(v) || !s.wanted(v.Promise) || slices.ContainsFunc(s.findings, same) {
				continue
			}
			if i := slices.IndexFunc(ways, func(way []finding) bool { return same(way[0]) }); i >= 0 {
				ways[i] = append(ways[i], f)
			} else {
				ways = append(ways, []finding{f})
			}
		}
	}
	// An experiment that is about the bug tells it better than another's aftermath.
	for _, way := range ways {
		slices.SortStableFunc(way, func(a, b finding) int { return a.lateness() - b.lateness() })
	}
	return ways
}

func (f finding) lateness() int {
	if f.At > f.aftermath {
		return 1
	}
	return 0
}

// unusable is the finding of a lock that lets everyone in or nobody, if there is one.
// No fault can show anything in it.
func (s *subject) unusable() (finding, bool) {
	i := slices.IndexFunc(s.findings, func(f finding) bool {
		return f.name == plainest && f.lateness() == 0 && (f.Rule == promise.GrantedTwice || f.Rule == promise.NotFreed)
	})
	if i < 0 {
		return finding{}, false
	}
	return s.findings[i], true
}

// confirm repeats suspects, and keeps the first of each way that shows again.
func (s *subject) confirm(ctx context.Context, ways [][]finding) {
	var confirmed, unrepeated []finding
	for round := 0; round < mostCandidates && len(ways) > 0; round++ {
		var chosen, later [][]finding
		var candidates []finding
		for _, way := range ways {
			switch {
			case countLike(way[0], s.findings, confirmed) >= mostWays:
			case countLike(way[0], s.findings, confirmed, candidates) >= mostWays:
				later = append(later, way)
			default:
				chosen, candidates = append(chosen, way), append(candidates, way[0])
			}
		}
		ways = nil
		for i, shown := range s.repeat(ctx, candidates) {
			if shown {
				confirmed = append(confirmed, candidates[i])
				continue
			}
			unrepeated = append(unrepeated, candidates[i])
			if len(chosen[i]) > 1 {
				ways = append(ways, chosen[i][1:])
			}
		}
		ways = append(ways, later...)
	}
	s.keep(confirmed)
	for _, f := range unrepeated {
		if !f.Rule.Timed() && countLike(f, s.findings) == 0 && !s.explained(f.Violation) && !s.givenUp() {
			s.warn(fmt.Sprintf("%s was broken once in %s, and not in %d repeats, so it is no finding; search longer with --duration. %s",
				f.Promise, f.name, repeats, f.Evidence))
		}
	}
}

func countLike(f finding, lists ...[]finding) (n int) {
	for _, other := range slices.Concat(lists...) {
		if other.Rule == f.Rule && other.Promise == f.Promise {
			n++
		}
	}
	return n
}

// keep adds findings, but not those that a plain one among them explains.
func (s *subject) keep(confirmed []finding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range confirmed {
		if !slices.ContainsFunc(confirmed, func(other finding) bool { return other.plain && other.Rule != f.Rule && other.Rule.Explains(f.Rule) }) {
			s.findings = append(s.findings, f)
		}
	}
}

// repeat tells of each suspect whether it shows again: once, or twice if a slow
// machine could be the cause.
func (s *subject) repeat(ctx context.Context, suspects []finding) []bool {
	var jobs []job
	for _, f := range suspects {
		if !slices.ContainsFunc(jobs, func(j job) bool { return j.name == f.name }) {
			for i := range repeats {
				jobs = append(jobs, job{experiment: f.experiment, fresh: i == 0 || i == 1 && !s.slow, repeat: true})
			}
		}
	}
	outcomes := s.runAll(ctx, jobs)
	shown := make([]bool, len(suspects))
	for i, f := range suspects {
		needed := 1
		if f.Rule.Timed() {
			needed = 2
		}
		cleared := 0
		for _, o := range outcomes {
			switch _, again := o.shows(f.Violation); {
			case o.name != f.name:
			case again:
				needed--
			case !o.Stalled && !o.missed:
				cleared++
			}
		}
		if shown[i] = needed <= 0; !shown[i] && cleared < repeats-1 {
			s.unsettled = append(s.unsettled, f)
		}
	}
	return shown
}

// shows finds a violation of the same promise and rule.
func (o outcome) shows(like promise.Violation) (finding, bool) {
	for _, v := range o.Violations {
		if v.Promise == like.Promise && v.Rule == like.Rule {
			return finding{v, o}, true
		}
	}
	return finding{}, false
}
