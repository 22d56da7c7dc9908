package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// sumUp fills in what the search found.
func (s *subject) sumUp(result *results.Result) {
	s.outcomes = slices.DeleteFunc(s.outcomes, func(o outcome) bool { return o.name == "" || o.err != nil || o.missed })
	result.Experiments, result.Fenced, result.Verdict = len(s.outcomes), s.fenced(), results.Safe
	result.Warnings = append(result.Warnings, s.warnings...)
	if !s.traits.Leaseless {
		result.LeaseMs = results.Ms(s.traits.Lease)
	}
	for _, name := range s.Promises {
		p := s.promise(name)
		result.Promises = append(result.Promises, p)
		verdict := map[results.Status]results.Verdict{results.StatusBroken: results.Broken, results.StatusInconclusive: results.Inconclusive}[p.Status]
		if verdict.WorseThan(result.Verdict) {
			result.Verdict = verdict
		}
	}
}

func (s *subject) fenced() bool {
	return slices.ContainsFunc(s.outcomes, func(o outcome) bool {
		return slices.ContainsFunc(o.history.Calls, func(c promise.Call) bool { return c.Fenced })
	})
}

func (s *subject) promise(name string) results.Promise {
	p := results.Promise{Name: name, Status: results.StatusKept, Findings: []results.Finding{}}
	for _, o := range s.outcomes {
		if o.Tested[name] {
			p.Experiments++
		}
	}
	for _, f := range s.findings {
		if f.Promise == name {
			p.Findings = append(p.Findings, results.Finding{
				Experiment: f.name, Evidence: f.Evidence, Again: s.Again(s.entry, f.name), Events: timeline(f),
			})
		}
	}
	switch inapplicable, doubt := s.inapplicable(name), s.doubt(p); {
	case len(p.Findings) > 0:
		p.Status = results.StatusBroken
	case inapplicable != "" && len(s.outcomes) > 0:
		p.Status, p.Reason, p.Experiments = results.StatusNotApplicable, inapplicable, 0
	case doubt != "":
		p.Status, p.Reason = results.StatusInconclusive, doubt
	case p.Experiments == 0:
		p.Status, p.Reason = results.StatusNotApplicable, "this experiment does not put it to the test"
	}
	return p
}

func (s *subject) inapplicable(name string) string {
	switch {
	case name == promise.Renewal && !s.traits.Renewed:
		return "it does not renew a lease"
	case name == promise.Reentry && !s.traits.Reentrant:
		return "it does not let its owner in again"
	case name == promise.Fence && !s.fenced():
		return "it gives no tokens"
	case name == promise.Recovery && s.entry.Needs == strategies.NoServer:
		return "it has no server"
	}
	return ""
}

// doubt says why a promise that was not seen broken cannot be called kept.
func (s *subject) doubt(p results.Promise) string {
	if len(s.troubles) > 0 {
		first := s.troubles[0]
		if first.name == "" || strings.HasPrefix(first.name, "trying/") {
			return first.err.Error()
		}
		return fmt.Sprintf("in %s: %v", first.name, first.err)
	}
	if len(s.outcomes) == 0 {
		return "the experiment does not apply to this lock, or the request that it strikes was never sent"
	}
	const masked = "it cannot be told while %s is broken; mend that first"
	if cause, found := s.unusable(); found {
		return fmt.Sprintf(masked, cause.Promise)
	}
	for _, o := range s.outcomes {
		for _, v := range o.Violations {
			if cause, found := s.explainedBy(v); found && v.Promise == p.Name {
				return fmt.Sprintf(masked, cause.Promise)
			}
		}
	}
	for _, f := range s.unsettled {
		if f.Promise == p.Name {
			return fmt.Sprintf("it seemed broken in %s, and %d repeats did not settle it; run it again when the machine is less busy. %s", f.name, repeats, f.Evidence)
		}
	}
	for _, o := range s.outcomes {
		if o.Stalled && o.way != spelt && o.Violations == nil {
			return fmt.Sprintf("the machine stalled in all %d attempts at %s; run it again when the machine is less busy", attempts, o.name)
		}
	}
	if p.Experiments == 0 && s.Experiment == "" {
		return "no experiment got far enough to put it to the test"
	}
	return ""
}

// longestTimeline is how many events before a violation are kept.
const longestTimeline = 60

// timeline tells a finding's history up to the violation, and how the holds of that moment ended.
func timeline(f finding) (events []results.Event) {
	calls := f.history.Calls
	depth := map[string]int{}
	for i, c := range calls {
		if c.Sent > f.At && (!c.Release || depth[c.Owner] == 0) || c.Answered < f.At && amidRefusals(calls, i) {
			continue
		}
		add := func(step, result string) {
			at := c.Answered
			if step == results.EventWait || step == results.EventRelease {
				at = c.Sent
			}
			if c.Key != calls[0].Key {
				result = strings.TrimSuffix("another key; "+result, "; ")
			}
			if at != promise.Never {
				events = append(events, results.Event{AtMs: results.Ms(at), Process: c.Process, Buyer: c.Owner, Step: step, Result: result})
			}
		}
		if c.Wait > 0 {
			add(results.EventWait, "for up to "+c.Wait.String())
		}
		answer := map[promise.Outcome]string{promise.No: "refused", promise.Failed: "failed: " + c.Error}[c.Outcome]
		switch {
		case c.Release:
			if depth[c.Owner]--; depth[c.Owner] > 0 {
				add("inner release", answer)
			} else {
				add(results.EventRelease, "")
				add(results.EventReleased, strings.Replace(answer, "refused", "no longer held", 1))
			}
		case c.Outcome != promise.Yes:
			add(results.EventAnswer, answer)
		case depth[c.Owner] > 0:
			depth[c.Owner]++
			add(results.EventReenter, "")
		default:
			if depth[c.Owner]++; c.Fenced {
				answer = fmt.Sprint("token ", c.Fence)
			}
			add(results.EventAcquire, answer)
		}
	}
	events = append(events, faultEvents(f, depth)...)
	slices.SortStableFunc(events, func(a, b results.Event) int { return cmp.Compare(a.AtMs, b.AtMs) })
	return events[max(0, len(events)-longestTimeline):]
}

// amidRefusals is true of a refused try between two others.
func amidRefusals(calls []promise.Call, i int) bool {
	return i > 0 && i+1 < len(calls) && !slices.ContainsFunc(calls[i-1:i+2], func(c promise.Call) bool {
		return c.Release || c.Wait > 0 || c.Outcome != promise.No
	})
}

func faultEvents(f finding, depth map[string]int) (events []results.Event) {
	for _, fault := range f.history.Faults {
		if fault.Story == "" || fault.Begin > f.At {
			continue
		}
		events = append(events, results.Event{AtMs: results.Ms(fault.Begin), Step: results.EventFault, Result: fault.Story})
		if fault.Effect != promise.Killed {
			if fault.End-fault.Begin > f.traits.Slack/4 && fault.End < f.At {
				events = append(events, results.Event{AtMs: results.Ms(fault.End), Step: results.EventFault, Result: "that is over"})
			}
			continue
		}
		for _, c := range f.history.Calls {
			if c.Process == fault.Process && depth[c.Owner] > 0 {
				depth[c.Owner] = 0
				events = append(events, results.Event{AtMs: results.Ms(fault.Begin), Process: c.Process, Buyer: c.Owner, Step: results.EventKilled})
			}
		}
	}
	return events
}
