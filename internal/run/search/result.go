package search

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/results"
)

// SumUp fills in a result's experiments, promises and verdict, once nothing runs any more. inapplicable gives
// the reason why a promise is not made, if there is one. A confirmed violation breaks it all the same.
func (s *Search[E, R]) SumUp(result *results.Result, interrupted bool, inapplicable func(promise string) string) {
	counted := slices.DeleteFunc(slices.Clone(s.trials), func(t trial[E, R]) bool { return t.Missed })
	result.Experiments = len(counted)
	applicable := false
	for _, name := range s.Promises {
		p := results.Promise{Name: name, Status: results.StatusInconclusive, Findings: []results.Finding{}}
		for _, t := range counted {
			if slices.Contains(t.experiment.Promises(), name) && !slices.Contains(t.Untested, name) {
				p.Experiments++
			}
		}
		for _, f := range s.Findings() {
			if f.breaks(name) {
				p.Findings = append(p.Findings, s.Tell(f))
			}
		}
		doubt := s.doubt(name, interrupted)
		switch {
		case len(p.Findings) > 0:
			p.Status = results.StatusBroken
		case inapplicable(name) != "":
			p.Status, p.Reason = results.StatusNotApplicable, inapplicable(name)
			p.Experiments = 0
		case doubt != "":
			p.Reason = doubt
		case p.Experiments > 0:
			p.Status = results.StatusKept
		case s.Partial:
			p.Status, p.Reason = results.StatusNotApplicable, "this experiment does not test it"
		default:
			p.Reason = "no experiment put it to the test"
		}
		applicable = applicable || p.Status != results.StatusNotApplicable
		result.Promises = append(result.Promises, p)
	}
	// A gate must not pass when nothing was tested.
	if !applicable {
		for i := range result.Promises {
			result.Promises[i].Status = results.StatusInconclusive
		}
	}
	result.Verdict = results.VerdictOf(result.Promises)
}

// doubt says why a promise that was not seen broken cannot be called kept.
func (s *Search[E, R]) doubt(promise string, interrupted bool) string {
	const seemed = "it seemed broken in the experiment %s, but %s. %s"
	for _, f := range s.open(false) {
		if f.breaks(promise) {
			return fmt.Sprintf(seemed, f.Experiment, "the check was interrupted before it could repeat that",
				f.Evidence)
		}
	}
	doubt := s.doubts[promise]
	if interrupted || s.err != nil {
		return cmp.Or(doubt, "the check was interrupted before all its experiments had run")
	}
	for _, f := range s.suspects {
		// What no slow machine can cause did happen, however rare it is.
		if f.inVain() && f.breaks(promise) && (!f.Timed || f.cleared < repeats-1) {
			unsettled := "its repeats did not settle that. Run the check again, on a machine that is not busy, " +
				"and with no random choice of rows or keys"
			return fmt.Sprintf(seemed, f.Experiment, unsettled, f.Evidence)
		}
	}
	for _, t := range s.trials {
		if slices.Contains(t.Doubted, promise) {
			doubt = cmp.Or(doubt, t.Doubt)
		}
	}
	return doubt
}
