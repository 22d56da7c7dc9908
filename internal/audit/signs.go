package audit

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

// signs tell one cause of bad figures from another.
type signs struct {
	// answers and errors are of the attempts that no fault can have touched. Under a
	// lock they are the lock's answers, and its errors.
	answers, errors int64
	// cutOff counts those that gave up before their wait had run out.
	cutOff int64

	// A release found its lock gone: after its lease, or within it.
	outlivedLeases, vanishedLeases int64
	// handOvers counts grants that followed a release while someone waited, and
	// lateHandOvers those that took about a lease.
	handOvers, lateHandOvers int64
	longestHandOver          time.Duration

	fenceRefusals int64
	// tokens counts the fences that had to rise, and fallenTokens those that did not.
	tokens, fallenTokens  int64
	fenced, ignoredTokens bool
}

// The values of an Acquired step without a fence.
const (
	noFence      = -1
	ignoredFence = -2
)

// untouched tells whether the attempt began and went on without a fault at work.
func (a *Auditor) untouched(at *attempt) bool { return at.started >= a.fault.calmSince }

func (a *Auditor) noteGrant(at *attempt, e Event) {
	s, l := &a.signs, at.lock
	s.ignoredTokens = s.ignoredTokens || e.Value == ignoredFence
	if e.Value > noFence {
		s.fenced = true
		// An attempt that was already waiting may have been granted first, and heard last.
		if l.fencedAt != 0 && a.untouched(at) && (at.started > l.fencedAt || e.Value == l.fence) {
			if s.tokens++; e.Value <= l.fence {
				s.fallenTokens++
			}
		}
		if l.fencedAt == 0 || e.Value > l.fence {
			l.fence, l.fencedAt = e.Value, e.At
		}
	}
	if l.freed && l.idle.active && at.started < l.lastEnd {
		gap := a.runningTime() - l.idle.since
		s.handOvers++
		if gap > max(2*a.setup.LongestPause, min(a.setup.Lease/2, 900*time.Millisecond)) {
			s.lateHandOvers, s.longestHandOver = s.lateHandOvers+1, max(s.longestHandOver, gap)
		}
	}
}

func (a *Auditor) noteAnswer(at *attempt, outcome workload.Outcome) {
	s := &a.signs
	if outcome == workload.GaveUp && time.Duration(a.now-at.started) < a.setup.Wait*9/10 {
		s.cutOff++
	}
	// Broken connections are found one by one, long after the strike that broke them.
	if !a.untouched(at) || a.fault.serverStruck || a.setup.During && len(a.fault.strikes) > 0 {
		return
	}
	switch failed := outcome == workload.Failed || outcome == workload.Unknown; {
	case failed && at.steps[len(at.steps)-1].Step != Died && !at.refusedByFence():
		s.errors++
	case !a.setup.Locked || at.acquired != 0 || outcome == workload.GaveUp:
		s.answers++
	}
}

func (at *attempt) refusedByFence() bool {
	return slices.ContainsFunc(at.steps, func(e Event) bool { return e.Step == workload.FenceRefused })
}

// fencesInDoubt says why the lock's tokens leave the verdict open.
func (a *Auditor) fencesInDoubt() string {
	s := a.signs
	refused := "the store refused " + plural(s.fenceRefusals, "fence")
	switch {
	case s.fenceRefusals == 0:
	case a.setup.calm() && a.overlaps == 0:
		return refused + " with no overlap and no fault: the lock's tokens do not rise for every holder"
	case 2*s.fallenTokens <= s.tokens:
	case !a.fault.serverStruck:
		return refused + ", of holders that no fault had touched: the lock's tokens do not rise for every holder"
	case a.overlaps == 0:
		return refused + " of new holders: since its server was struck, the lock's tokens do not rise above the earlier ones"
	}
	return ""
}

func (a *Auditor) mostlyErrors() string {
	if s := a.signs; s.errors > s.answers {
		return fmt.Sprintf("%d of %d attempts ended in an error that no fault caused, so a violation had little chance to show: mend its cause first", s.errors, s.errors+s.answers)
	}
	return ""
}

func (a *Auditor) warnings(trial results.Trial, after Ending) []string {
	s, warnings := a.signs, []string{}
	warn := func(when bool, format string, args ...any) {
		if when {
			warnings = append(warnings, fmt.Sprintf(format, args...))
		}
	}
	warn(trial.Latency[results.LatencyAll].Clamped > 0, "some latencies are beyond the histogram's range and count as %s", results.MaxLatency)
	warn(s.ignoredTokens, "the lock gave a Hold.Fence without setting Hold.Fenced, so the store did not check it: set Fenced")
	warn(!a.setup.Fault && a.longStall() != "", "%s: the figures include it, and a lease may have run out because of it", a.longStall())
	if !a.setup.calm() {
		return warnings // refused rivals and lost leases are the faults' doing
	}
	// A lease that is left to run out keeps everyone waiting; a lost wake-up, only the last.
	neverFreed := s.lateHandOvers > 1 && 2*s.lateHandOvers > s.handOvers && s.longestHandOver < a.setup.Lease*3/2
	warn(neverFreed, "after %d of %d releases the next grant came only when the lease ran out: the release reports success and frees nothing, or wakes nobody", s.lateHandOvers, s.handOvers)
	warn(!neverFreed && s.lateHandOvers > 0, "after %s the lock went unclaimed for up to %s while buyers waited: %s", plural(s.lateHandOvers, "release"), brief(s.longestHandOver), a.causeOfIdling(trial))
	warn(trial.Unserved > 0, "%s", a.describeUnserved(trial, neverFreed))
	warn(s.outlivedLeases > 0, "%s found the lock already lost: holds outlast the lease, so raise --ttl or renew it", plural(s.outlivedLeases, "release"))
	warn(s.vanishedLeases > 0 && after.DataLost == "", "%s found the lock gone well within its lease: the server dropped it, its clock runs ahead of the lock's, or another owner freed it", plural(s.vanishedLeases, "release"))
	return warnings
}

func (a *Auditor) causeOfIdling(trial results.Trial) string {
	if trial.Outcomes.Failed > 0 {
		return "an acquire that failed may have left it taken"
	}
	return "a waiter missed its wake-up, or tries kept colliding"
}

func (a *Auditor) describeUnserved(trial results.Trial, neverFreed bool) string {
	o := trial.Outcomes
	text := fmt.Sprintf("%d of %d attempts went unserved (%d gave up, %d failed, %d unknown", trial.Unserved, trial.Attempts, o.GaveUp, o.Failed, o.Unknown)
	if a.abandoned > 0 {
		text += fmt.Sprintf(", %d answered after --patience", a.abandoned)
	}
	text += ")"
	if n := value(trial.Undersold); n > 0 {
		text += ", leaving " + plural(n, "unit") + " unsold"
	}
	switch {
	case o.GaveUp == 0 || a.stuck != "" || neverFreed:
		return text
	case a.setup.steady() && 2*a.signs.cutOff > o.GaveUp:
		return text + ": the sale ended while they waited, and latency counts them only until then; lower the load"
	}
	return text + ": latency counts them only until they left; lower the load or raise --wait"
}
