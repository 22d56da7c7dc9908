package check

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/run/search"
)

// One bug can show in hundreds of experiments. This file chooses the few findings that tell it best.

const (
	// mostAlike bounds the findings that break one rule.
	mostAlike = 4
	// plainest is the first of all experiments.
	plainest = "contention/other-process"
)

// A finding has the rule that was broken as its Key, and its likely cause as its Theme.
type finding = search.Finding[outcome]

func brokenAt(f finding) time.Duration {
	v, _ := f.Run.Find(promise.Rule(f.Key))
	return v.At
}

func faultsBehind(f finding) int { return f.Run.faultsBefore(brokenAt(f)) }

// cause tells findings apart. Damage that outlasts an experiment is told by the kind
// of fault that did it, and not by what the owners were doing at the time.
func (o outcome) cause(v promise.Violation) string {
	if v.At <= o.aftermath {
		return o.theme
	}
	cause := "afterwards"
	for _, s := range o.history.Strikes {
		if s.Effect.Delays() && o.traits.Disrupts(s) {
			return "after a lost hold"
		}
		if s.Effect.Breaks() || s.Effect == audit.Killed {
			cause = "after a failure"
		}
	}
	return cause
}

// sift keeps the simplest findings, and drops those that say nothing new.
func sift(all []finding) (kept []finding) {
	slices.SortStableFunc(all, simplerFirst)
	for _, f := range all {
		if !followsFromAnother(f, all) && addsTo(kept, f) {
			kept = append(kept, f)
		}
	}
	return kept
}

func simplerFirst(a, b finding) int {
	return cmp.Or(trueFirst(a.Run.plain, b.Run.plain), trueFirst(a.Run.moves == nil, b.Run.moves == nil),
		faultsBehind(a)-faultsBehind(b), trueFirst(brokenAt(a) <= a.Run.aftermath, brokenAt(b) <= b.Run.aftermath),
		len(a.Run.steps)-len(b.Run.steps), cmp.Compare(a.Experiment, b.Experiment))
}

func trueFirst(a, b bool) int {
	rank := map[bool]int{false: 1}
	return rank[a] - rank[b]
}

// explains tells whether breaking a rule is only a consequence of a bug that always shows in the plainest
// of uses. What shows there by chance is a race, whose cause a forced experiment tells better.
func explains(f finding, rule promise.Rule) bool {
	return f.Run.plain && !f.ByChance && promise.Rule(f.Key).Explains(rule)
}

func followsFromAnother(f finding, all []finding) bool {
	return slices.ContainsFunc(all, func(other finding) bool {
		equals := f.Run.plain && f.Key == other.Key
		return !equals && explains(other, promise.Rule(f.Key))
	})
}

// addsTo tells whether f says something that the simpler findings do not.
func addsTo(simpler []finding, f finding) bool {
	alike := 0
	for _, other := range simpler {
		unbroken := func(name string) bool { return !slices.Contains(other.Promises, name) }
		if other.Key != f.Key || slices.ContainsFunc(f.Promises, unbroken) {
			continue
		}
		// If a symptom shows with no fault, a fault that comes before it has nothing to do with it.
		needlessFault := faultsBehind(other) == 0 && faultsBehind(f) > 0
		random := f.Run.moves != nil
		if other.Run.plain || other.Theme == f.Theme || needlessFault || random {
			return false
		}
		alike++
	}
	return alike < mostAlike
}

// unusable is true of a lock that lets everyone in or nobody. No fault can show anything in it.
func unusable(f finding) bool {
	rule := promise.Rule(f.Key)
	basic := rule == promise.GrantedTwice || rule == promise.NotFreed || rule == promise.NotAdmitted
	return basic && f.Experiment == plainest && brokenAt(f) <= f.Run.aftermath
}
