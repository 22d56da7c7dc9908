package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/results"
)

// longestTimeline is how many events before a violation are kept.
const longestTimeline = 60

// timeline tells a finding's history up to the violation, and how the holds of that moment ended.
func (o outcome) timeline(until time.Duration) (events []results.Event) {
	calls := o.history.Calls
	depth := map[string]int{}
	for i, c := range calls {
		if c.Sent > until && (!c.Release || depth[c.Owner] == 0) || c.Answered < until && amidRefusals(calls, i) {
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
			if c.Shared && !c.Release {
				result = strings.TrimSuffix("as a reader; "+result, "; ")
			}
			if at != audit.Never {
				events = append(events, results.Event{AtMs: results.Ms(at), Process: c.Process, Buyer: c.Owner, Step: step, Result: result})
			}
		}
		if c.Wait > 0 {
			add(results.EventWait, "for up to "+c.Wait.String())
		}
		if c.Cancelled > 0 {
			events = append(events, results.Event{AtMs: results.Ms(c.Cancelled), Process: c.Process, Buyer: c.Owner, Step: "cancel"})
		}
		answer := map[promise.Answer]string{promise.No: "refused", promise.Failed: "failed: " + c.Error}[c.Answer]
		switch {
		case c.Release:
			if depth[c.Owner]--; depth[c.Owner] > 0 {
				add("inner release", answer)
			} else {
				add(results.EventRelease, "")
				add(results.EventReleased, strings.Replace(answer, "refused", "no longer held", 1))
			}
		case c.Answer != promise.Yes:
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
	events = append(events, o.faultEvents(until, depth)...)
	slices.SortStableFunc(events, func(a, b results.Event) int { return cmp.Compare(a.AtMs, b.AtMs) })
	return events[max(0, len(events)-longestTimeline):]
}

// amidRefusals is true of a refused try between two others.
func amidRefusals(calls []promise.Call, i int) bool {
	return i > 0 && i+1 < len(calls) && !slices.ContainsFunc(calls[i-1:i+2], func(c promise.Call) bool {
		return c.Release || c.Wait > 0 || c.Answer != promise.No
	})
}

func (o outcome) faultEvents(until time.Duration, depth map[string]int) (events []results.Event) {
	for _, fault := range o.history.Strikes {
		if fault.Story == "" || fault.Begin > until {
			continue
		}
		events = append(events, results.Event{AtMs: results.Ms(fault.Begin), Step: results.EventFault, Result: fault.Story})
		if fault.Effect != audit.Killed {
			if fault.End-fault.Begin > o.traits.Slack()/4 && fault.End < until {
				events = append(events, results.Event{AtMs: results.Ms(fault.End), Step: results.EventFault, Result: "that fault is over"})
			}
			continue
		}
		for _, c := range o.history.Calls {
			if c.Process == fault.Process && depth[c.Owner] > 0 {
				depth[c.Owner] = 0
				events = append(events, results.Event{AtMs: results.Ms(fault.Begin), Process: c.Process, Buyer: c.Owner, Step: results.EventKilled})
			}
		}
	}
	return events
}
