package check

import (
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/run/search"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// judge puts an outcome in the terms of the search.
func (s *subject) judge(o outcome) (j search.Judgement) {
	j.Missed = o.missed && o.Violations == nil
	for _, name := range promise.Names() {
		if !o.Tested[name] {
			j.Untested = append(j.Untested, name)
		}
	}
	for _, v := range o.Violations {
		j.Violations = append(j.Violations, search.Violation{
			Promises: v.Promises, Key: string(v.Rule), Evidence: v.Evidence, Timed: v.Timed(), Theme: o.cause(v),
		})
	}
	switch {
	case o.hung != "" && !o.doubtful():
		j.Doubt = fmt.Sprintf("in the experiment %s, %s", o.name, o.hung)
		j.Doubted = []string{promise.Recovery}
		if s.Needs == strategies.NoServer {
			j.Doubted = []string{promise.Waiting}
		}
	case o.Stalled:
		j.Doubt = "the machine stalled or was too slow in every attempt at the experiment " + o.name +
			". Run the check again when the machine is less busy"
		if o.doubtful() {
			j.Doubted = promise.Names()
		}
	case o.unforced:
		j.Doubt = "the race may not have been forced"
	}
	return j
}

// doubtful tells whether a stall may have hidden what the experiment was there to show.
func (o outcome) doubtful() bool { return o.Stalled && o.moves == nil && o.Violations == nil }

func (s *subject) tell(f finding) results.Finding {
	return results.Finding{
		Experiment: f.Experiment, Evidence: f.Evidence, Again: s.Again(s.Entry, f.Experiment),
		Events: f.Run.timeline(brokenAt(f)),
	}
}

// sumUp fills in what the search found, also if it was interrupted.
func (s *subject) sumUp(result *results.Result, interrupted bool) {
	result.Warnings = append(result.Warnings, s.warnings...)
	if !s.traits.Leaseless {
		result.LeaseMs = results.Ms(s.traits.Lease)
	}
	played := false
	for _, o := range s.search.Runs() {
		played = played || !o.missed || o.Violations != nil
		if slices.ContainsFunc(o.history.Calls, func(c promise.Call) bool { return c.Fenced }) {
			result.Fenced = true
		}
		if o.leftOut != "" {
			result.Warnings = append(result.Warnings, o.leftOut)
		}
		for _, v := range o.Violations {
			s.search.Doubt(s.masked(v), v.Promises...)
		}
	}
	s.search.Doubt(s.reasonToGiveUp(), s.Promises...)
	var inapplicable map[string]string
	if played {
		inapplicable = s.inapplicable(result.Fenced)
	} else if !interrupted {
		const reason = "the experiment does not apply to this lock, or the lock never sent the request that it strikes"
		s.search.Doubt(reason, s.Promises...)
	}
	s.search.SumUp(result, interrupted, func(name string) string { return inapplicable[name] })
}

// masked gives the reason why a violation says nothing new, if a simpler finding explains it.
func (s *subject) masked(v promise.Violation) string {
	for _, f := range s.search.Findings() {
		if explains(f, v.Rule) {
			return "it cannot be judged " + whileBroken(f)
		}
	}
	return ""
}

func whileBroken(f finding) string {
	return fmt.Sprintf("while %s is broken, so fix that first", f.Promises[len(f.Promises)-1])
}

// inapplicable has the reason for each promise that the lock does not make.
func (s *subject) inapplicable(fenced bool) map[string]string {
	reasons := map[string]string{}
	if !s.traits.Renewed {
		reasons[promise.Renewal] = "the lock does not renew its lease"
	}
	if !s.traits.Reentrant {
		reasons[promise.Reentry] = "the lock does not let its holder acquire it again"
	}
	if !fenced {
		reasons[promise.Fence] = "the lock gives no fencing tokens"
	}
	if s.Needs == strategies.NoServer {
		reasons[promise.Recovery] = "the lock has no server"
	}
	return reasons
}
