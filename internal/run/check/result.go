package check

import (
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// sumUp fills in what the search found, also if it was interrupted.
func (s *subject) sumUp(result *results.Result, interrupted bool) {
	result.Experiments, result.Fenced = len(s.outcomes), s.fenced()
	result.Warnings = append(result.Warnings, s.warnings...)
	if !s.traits.Leaseless {
		result.LeaseMs = results.Ms(s.traits.Lease)
	}
	s.findings = distinct(s.findings, mostAlike)
	for _, name := range s.Promises {
		result.Promises = append(result.Promises, s.promise(name, interrupted))
	}
	result.Verdict = results.VerdictOf(result.Promises)
}

func (s *subject) fenced() bool {
	return slices.ContainsFunc(s.outcomes, func(o outcome) bool {
		return slices.ContainsFunc(o.history.Calls, func(c promise.Call) bool { return c.Fenced })
	})
}

func (s *subject) promise(name string, interrupted bool) results.Promise {
	p := results.Promise{Name: name, Status: results.StatusKept, Findings: []results.Finding{}}
	for _, o := range s.outcomes {
		if o.Tested[name] {
			p.Experiments++
		}
	}
	for _, f := range s.findings {
		if slices.Contains(f.Promises, name) {
			p.Findings = append(p.Findings, results.Finding{
				Experiment: f.name, Evidence: f.Evidence, Again: s.Again(s.entry, f.name), Events: timeline(f),
			})
		}
	}
	switch inapplicable, doubt := s.inapplicable(name), s.doubt(p, interrupted); {
	case len(p.Findings) > 0:
		p.Status = results.StatusBroken
	case inapplicable != "" && len(s.outcomes) > 0:
		p.Status, p.Reason, p.Experiments = results.StatusNotApplicable, inapplicable, 0
	case doubt != "":
		p.Status, p.Reason = results.StatusInconclusive, doubt
	case p.Experiments == 0:
		p.Status, p.Reason = results.StatusNotApplicable, "this experiment does not test it"
	}
	return p
}

func (s *subject) inapplicable(name string) string {
	switch {
	case name == promise.Renewal && !s.traits.Renewed:
		return "the lock does not renew its lease"
	case name == promise.Reentry && !s.traits.Reentrant:
		return "the lock does not let its holder acquire it again"
	case name == promise.Fence && !s.fenced():
		return "the lock gives no fencing tokens"
	case name == promise.Recovery && s.entry.Needs == strategies.NoServer:
		return "the lock has no server"
	}
	return ""
}

// doubt says why a promise that was not seen broken cannot be called kept.
func (s *subject) doubt(p results.Promise, interrupted bool) string {
	const masked = "it cannot be judged while %s is broken, so fix that first"
	concerns := func(v promise.Violation) bool { return slices.Contains(v.Promises, p.Name) }
	for _, f := range s.findings {
		if f.unusable() || slices.ContainsFunc(s.outcomes, func(o outcome) bool {
			return slices.ContainsFunc(o.Violations, func(v promise.Violation) bool { return concerns(v) && f.explains(v) })
		}) {
			return fmt.Sprintf(masked, f.Promises[len(f.Promises)-1])
		}
	}
	if interrupted {
		for _, f := range s.suspects(1) {
			if concerns(f.Violation) {
				return fmt.Sprintf("it seemed broken in the experiment %s, but the check was interrupted before it could repeat that. %s", f.name, f.Evidence)
			}
		}
		return "the check was interrupted before all its experiments had run"
	}
	if len(s.troubles) > 0 {
		o := s.troubles[0]
		if o.name == "" || o.unjudged {
			return o.err.Error()
		}
		return fmt.Sprintf("the experiment %s failed twice: %v", o.name, o.err)
	}
	for _, f := range s.dismissed {
		if f.unsettled && concerns(f.Violation) {
			return fmt.Sprintf("it seemed broken in the experiment %s, and %d repeats did not settle that. Run the check again on a machine that is less busy, or for longer with --duration. %s", f.name, repeats, f.Evidence)
		}
	}
	for _, o := range s.outcomes {
		if o.hung != "" && (p.Name == promise.Recovery || p.Name == promise.Waiting && s.entry.Needs == strategies.NoServer) {
			return fmt.Sprintf("in the experiment %s, %s", o.name, o.hung)
		} else if o.doubtful() {
			return fmt.Sprintf("the machine stalled or was too slow in every attempt at the experiment %s. Run the check again when the machine is less busy", o.name)
		}
	}
	switch {
	case len(s.outcomes) == 0:
		return "the experiment does not apply to this lock, or the lock never sent the request that it strikes"
	case p.Experiments == 0 && s.Experiment == "":
		return "no experiment got far enough to test it"
	}
	return ""
}
