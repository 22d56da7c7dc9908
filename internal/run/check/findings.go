package check

import (
	"cmp"
	"context"
	"slices"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/audit/promise"
)

const (
	repeats = 3
	// mostAlike bounds the findings with one symptom: one bug can show in many experiments.
	mostAlike = 4
	// mostDismissals is how many experiments of one theme are repeated in vain before it is let go.
	mostDismissals = 3
	// plainest is the first of all experiments.
	plainest = "contention/other-process"
)

// A finding is a violation, and the experiment that showed it.
type finding struct {
	promise.Violation
	outcome
	// unsettled means that its repeats neither confirmed nor cleared it.
	unsettled bool
	// byChance means that some of its repeats did not show it.
	byChance bool
}

// cause tells findings apart. Damage that outlasts an experiment is told by the kind
// of fault that did it, and not by what the owners were doing at the time.
func (f finding) cause() string {
	if f.At <= f.aftermath {
		return f.theme
	}
	cause := "afterwards"
	for _, s := range f.history.Strikes {
		if s.Effect.Delays() && f.traits.Disrupts(s) {
			return "after a lost hold"
		} else if s.Effect.Breaks() || s.Effect == audit.Killed {
			cause = "after a failure"
		}
	}
	return cause
}

// complexity orders findings, so that each is told by the simplest experiment that shows it.
func (f finding) complexity() []int {
	one := func(b bool) int { return map[bool]int{true: 1}[b] }
	return []int{one(!f.plain), one(f.moves != nil), f.faultsBefore(f.At), one(f.At > f.aftermath), len(f.steps)}
}

// unusable is true of a lock that lets everyone in or nobody. No fault can show anything in it.
func (f finding) unusable() bool {
	return f.name == plainest && f.At <= f.aftermath && slices.Contains([]promise.Rule{promise.GrantedTwice, promise.NotFreed, promise.NotAdmitted}, f.Rule)
}

// explains tells whether v is only a consequence of a bug that always shows in the plainest of
// uses. What shows there by chance is a race, whose cause a forced experiment tells better.
func (f finding) explains(v promise.Violation) bool {
	return f.plain && !f.byChance && f.Rule.Explains(v.Rule)
}

func (s *subject) explained(v promise.Violation) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.findings, func(f finding) bool { return f.explains(v) })
}

// distinct keeps the simplest findings, and drops those that say nothing new.
func distinct(all []finding, most int) (kept []finding) {
	all = slices.Clone(all)
	slices.SortStableFunc(all, func(a, b finding) int {
		return cmp.Or(slices.Compare(a.complexity(), b.complexity()), cmp.Compare(a.name, b.name))
	})
	for _, f := range all {
		alike, news := 0, !slices.ContainsFunc(all, func(other finding) bool {
			return other.explains(f.Violation) && (other.Rule != f.Rule || !f.plain)
		})
		for _, simpler := range kept {
			if simpler.Rule != f.Rule || slices.ContainsFunc(f.Promises, func(name string) bool { return !slices.Contains(simpler.Promises, name) }) {
				continue
			}
			// If a symptom shows with no fault, a fault that comes before it has nothing to do with it.
			needless := simpler.faultsBefore(simpler.At) == 0 && f.faultsBefore(f.At) > 0
			alike, news = alike+1, news && !simpler.plain && !needless && f.moves == nil && simpler.cause() != f.cause()
		}
		if news && alike < most {
			kept = append(kept, f)
		}
	}
	return kept
}

// suspects are the violations that would be findings if they showed again.
func (s *subject) suspects(most int) []finding {
	s.mu.Lock()
	defer s.mu.Unlock()
	same := func(f finding) func(finding) bool {
		return func(other finding) bool { return other.name == f.name && other.Rule == f.Rule }
	}
	all := slices.Clone(s.findings)
	for _, o := range s.outcomes {
		for _, v := range o.Violations {
			f := finding{Violation: v, outcome: o}
			inVain := slices.DeleteFunc(slices.Clone(s.dismissed), func(other finding) bool { return other.Rule != v.Rule || other.cause() != f.cause() })
			if slices.ContainsFunc(v.Promises, s.wanted) && len(inVain) < mostDismissals && !slices.ContainsFunc(slices.Concat(inVain, s.findings), same(f)) {
				all = append(all, f)
			}
		}
	}
	return slices.DeleteFunc(distinct(all, most), func(f finding) bool { return slices.ContainsFunc(s.findings, same(f)) })
}

// confirm repeats suspects until none is left, for at most so many findings with one symptom.
func (s *subject) confirm(ctx context.Context, most int) {
	for suspects := s.suspects(most); len(suspects) > 0 && ctx.Err() == nil; suspects = s.suspects(most) {
		confirmed, dismissed := s.repeat(ctx, suspects)
		s.mu.Lock()
		if s.findings = append(s.findings, confirmed...); ctx.Err() == nil {
			s.dismissed = append(s.dismissed, dismissed...)
		}
		s.mu.Unlock()
	}
}

// repeat confirms the suspects that show again: once, or twice if a slow machine could be the cause.
func (s *subject) repeat(ctx context.Context, suspects []finding) (confirmed, dismissed []finding) {
	var again []experiment
	for _, f := range suspects {
		if e := f.experiment; !slices.ContainsFunc(again, func(other experiment) bool { return other.name == e.name }) {
			for i := range repeats {
				e.repeat, e.fresh = true, i == 0 || i == 1 && s.startTime < slowStart
				again = append(again, e)
			}
		}
	}
	outcomes := s.outcomesOf(ctx, again)
	for _, f := range suspects {
		shown, cleared := 0, 0
		for _, o := range outcomes {
			switch _, found := o.Find(f.Rule); {
			case o.name != f.name:
			case found:
				shown++
			case !o.Stalled && !o.missed:
				cleared++
			}
		}
		if shown > 1 || shown == 1 && !f.Timed() {
			f.byChance = cleared > 0
			confirmed = append(confirmed, f)
		} else {
			// What no slow machine can cause did happen, however rare it is.
			f.unsettled = cleared < repeats-1 || !f.Timed()
			dismissed = append(dismissed, f)
		}
	}
	return confirmed, dismissed
}
