package audit

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

// Ending is what is known once the history has ended.
type Ending struct {
	End int64
	// Counts has the store's count of each item. For a service Outside is set in
	// its place; neither is if the store could not be read.
	Counts  []workload.ItemCount
	Outside *Outside
	// Unclear are the writes that got no answer. Stored tells of each whether it
	// has an order, and is nil where they could not be looked up.
	Unclear []workload.Order
	Stored  []bool
	// LastAnswer is when the last attempt was answered.
	LastAnswer int64
	// Told counts the answers.
	Told results.Outcomes
	// Spoiled, if set, is why the trial shows nothing, such as a lost worker.
	Spoiled string
	// Notes tell what the fault did.
	Notes []Note
}

// A Note is one line of a fault's story.
type Note struct {
	At   int64
	Text string
}

// Findings are a trial's result, and what its coordinator needs beside it.
type Findings struct {
	Trial results.Trial
	// Void means that chance spoiled a fault trial, which is worth running again.
	Void bool
	// Busy is the time that all attempts took from their real start. LockWait is
	// the part spent waiting for the lock.
	Busy, LockWait time.Duration
}

// Finish gives the verdict. The Auditor is not used after it.
func (a *Auditor) Finish(after Ending) Findings {
	o := a.outcomes
	trial := results.Trial{
		Attempts: a.attempts,
		Outcomes: results.Outcomes{
			Sold: o[workload.Sold], SoldOut: o[workload.SoldOut], Limit: o[workload.Limit],
			GaveUp: o[workload.GaveUp], Failed: o[workload.Failed], Unknown: o[workload.Unknown],
		},
		Unserved:      o[workload.GaveUp] + o[workload.Failed] + o[workload.Unknown],
		FenceRefusals: a.fenceRefusals,
	}
	a.figures.fill(&trial, after.End)
	if a.setup.Locked {
		trial.Overlaps = &a.overlaps
	}
	if a.fault.resumed != 0 {
		trial.ResumedMs = new(results.Ms(time.Duration(a.fault.resumed - a.fault.struck)))
	}
	var mismatch, blind string
	switch {
	case after.Outside != nil:
		mismatch, blind = a.balanceOutside(&trial, *after.Outside)
	case after.Counts != nil:
		mismatch = a.balance(&trial, after.Counts)
	default:
		after.Spoiled = cmp.Or(after.Spoiled, "the store was not read")
	}

	void := a.voidedBy()
	after.Spoiled = cmp.Or(after.Spoiled, void)
	trial.Verdict, trial.Evidence = a.judge(trial, after, mismatch, blind)
	trial.Warnings = a.warnings(trial)
	trial.Violations = a.tellViolations(after.Notes)
	if a.setup.Trace {
		trial.Trace = a.tell(a.trace, after.Notes)
	}
	return Findings{Trial: trial, Void: void != "", Busy: a.figures.busy, LockWait: a.figures.lockWait}
}

func (a *Auditor) judge(trial results.Trial, after Ending, mismatch, blind string) (results.Verdict, string) {
	// A sale that a service announced stands, whatever became of other requests.
	announcedTooMany := after.Outside != nil && value(trial.Oversold) > 0
	damage := describeDamage(trial, mismatch)
	switch {
	case after.Spoiled != "":
		return results.Inconclusive, after.Spoiled
	case a.unanswered > 0 && !announcedTooMany:
		return results.Inconclusive, plural(a.unanswered, "write") + " got no clear answer, so the counts may not be final"
	case damage != "":
		return results.Unsafe, sentence(a.story(overlapKind), a.story(lostUpdateKind), damage)
	case a.stuck != "":
		return results.Stuck, a.stuck
	case trial.Sold == 0:
		return results.Inconclusive, "nothing was sold"
	case blind != "":
		return results.Inconclusive, blind
	case a.setup.Fault && a.fault.struck == 0:
		return results.Inconclusive, "the fault never struck"
	case a.setup.Fault && a.setup.Locked && !a.fault.acquiredAfter:
		return results.Inconclusive, "nobody got the lock after the fault, and buyers left too soon to call it stuck: raise --wait"
	case a.fenceRefusals > 0 && a.overlaps == 0 && !a.setup.Fault:
		return results.Inconclusive, "the store refused " + plural(a.fenceRefusals, "fence") + " with no overlap and no fault: the lock's tokens do not rise for every holder"
	case a.overlaps > 0 && a.fenceRefusals > 0:
		return results.Overlap, sentence(a.story(overlapKind), "the store refused "+plural(a.fenceRefusals, "stale fence")+", so the data is right")
	case a.overlaps > 0:
		return results.Overlap, sentence(a.story(overlapKind), "the data is right, though nothing protected it")
	}
	return results.Safe, ""
}

func describeDamage(trial results.Trial, mismatch string) string {
	var parts []string
	if n := value(trial.Oversold); n > 0 {
		parts = append(parts, plural(n, "unit")+" oversold")
	}
	if n := value(trial.LostUpdates); n > 0 {
		parts = append(parts, plural(n, "update")+" lost")
	}
	if n := value(trial.Duplicates); n > 0 {
		parts = append(parts, plural(n, "duplicate order"))
	}
	if mismatch != "" {
		parts = append(parts, mismatch)
	}
	return strings.Join(parts, ", ")
}

// voidedBy names what, other than the fault, could have broken a fault trial.
func (a *Auditor) voidedBy() string {
	switch {
	case !a.setup.Fault:
		return ""
	case a.longStall() != "":
		return a.longStall() + ", which was no part of the fault: use a quieter machine or a longer --ttl"
	case a.fault.overstayed > 0:
		return fmt.Sprintf("a second holder kept the lock for %s, beyond its own lease: use a longer --ttl", brief(a.fault.overstayed))
	}
	return ""
}

func (a *Auditor) longStall() string {
	if a.stalls.longest <= a.setup.Lease/3 {
		return ""
	}
	who := "a worker"
	if a.stalls.longestWorker == NoWorker {
		who = "a server"
	}
	return fmt.Sprintf("%s stalled for %s, over a third of the lease", who, brief(a.stalls.longest))
}

func (a *Auditor) warnings(trial results.Trial) []string {
	warnings := []string{}
	warn := func(when bool, format string, args ...any) {
		if when {
			warnings = append(warnings, fmt.Sprintf(format, args...))
		}
	}
	warn(!a.competed && a.attempts > 0, "no two attempts competed for an item, so the verdict says little: raise --clients, --rate or --hold")
	warn(trial.Latency[results.LatencyAll].Clamped > 0, "some latencies are beyond the histogram's range and count as %s", results.MaxLatency)
	if a.setup.Fault {
		return warnings // refused rivals and lost leases are the fault's doing
	}
	o := trial.Outcomes
	unsold := ""
	if n := value(trial.Undersold); n > 0 {
		unsold = ", leaving " + plural(n, "unit") + " unsold"
	}
	remedy := ""
	if o.GaveUp > 0 && a.stuck == "" {
		remedy = ": latency counts them only until they left; lower the load or raise --wait"
	}
	warn(trial.Unserved > 0, "%d of %d attempts went unserved (%d gave up, %d failed, %d unknown)%s%s",
		trial.Unserved, trial.Attempts, o.GaveUp, o.Failed, o.Unknown, unsold, remedy)
	warn(a.longStall() != "", "%s: the figures include it, and a lease may have run out because of it", a.longStall())
	warn(a.lostLeases > 0, "%s found the lock already lost: holds outlast the lease, so raise --ttl or renew it", plural(a.lostLeases, "release"))
	return warnings
}

func value(n *int64) int64 {
	if n == nil {
		return 0
	}
	return *n
}
