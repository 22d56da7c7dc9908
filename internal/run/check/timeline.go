package check

import (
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

// timeline tells the history up to a violation, and how the holds of that moment ended.
func (o outcome) timeline(until time.Duration) []results.Event {
	t := teller{firstKey: o.history.Calls[0].Key, depth: map[string]int{}}
	for i, c := range o.history.Calls {
		endsAHold := c.Release && t.depth[c.Owner] > 0
		if (c.Sent <= until || endsAHold) && (c.Answered >= until || !amidRefusals(o.history.Calls, i)) {
			t.tell(c)
		}
	}
	for _, s := range o.history.Strikes {
		if s.Story == "" || s.Begin > until {
			continue
		}
		t.AddFault(results.Ms(s.Begin), s.Story)
		if s.Effect != audit.Killed && s.End-s.Begin > o.traits.Slack()/4 && s.End < until {
			t.AddFault(results.Ms(s.End), "that fault is over")
		}
		for _, c := range o.history.Calls {
			if s.Effect == audit.Killed && c.Process == s.Process && t.depth[c.Owner] > 0 {
				t.depth[c.Owner] = 0
				t.add(c, s.Begin, results.EventKilled, "")
			}
		}
	}
	return t.Timeline[max(0, len(t.Timeline)-longestTimeline):]
}

// amidRefusals is true of a refused try between two others.
func amidRefusals(calls []promise.Call, i int) bool {
	return i > 0 && i+1 < len(calls) && !slices.ContainsFunc(calls[i-1:i+2], func(c promise.Call) bool {
		return c.Release || c.Wait > 0 || c.Answer != promise.No
	})
}

type teller struct {
	audit.Timeline
	firstKey string
	// depth is how many grants each owner has not yet released.
	depth map[string]int
}

func (t *teller) tell(c promise.Call) {
	if c.Wait > 0 {
		t.add(c, c.Sent, results.EventWait, "for up to "+c.Wait.String())
	}
	if c.Cancelled > 0 {
		t.add(c, c.Cancelled, "cancel", "")
	}
	step := results.EventAnswer
	result := map[promise.Answer]string{promise.No: "refused", promise.Failed: "failed: " + c.Error}[c.Answer]
	depth := t.depth[c.Owner]
	switch {
	case c.Release && depth > 1:
		step = "inner release"
	case c.Release:
		t.add(c, c.Sent, results.EventRelease, "")
		step = results.EventReleased
		result = strings.Replace(result, "refused", "no longer held", 1)
	case c.Granted() && depth > 0:
		step = results.EventReenter
	case c.Granted():
		step = results.EventAcquire
		if c.Fenced {
			result = fmt.Sprint("token ", c.Fence)
		}
	}
	t.add(c, c.Answered, step, result)
	if c.Release {
		t.depth[c.Owner]--
	} else if c.Granted() {
		t.depth[c.Owner]++
	}
}

func (t *teller) add(c promise.Call, at time.Duration, step, result string) {
	if c.Key != t.firstKey {
		result = "another key; " + result
	}
	if c.Shared && !c.Release {
		result = "as a reader; " + result
	}
	if at != audit.Never {
		t.Add(results.Ms(at), c.Process, c.Owner, step, strings.TrimSuffix(result, "; "))
	}
}
