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
	// lastAnswer is when an attempt last ended in anything but an error.
	lastAnswer int64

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
func (a *Auditor) untouched(at *attempt) bool { return at.started >= a.struck.calmSince }

func (a *Auditor) noteGrant(at *attempt, e Event) {
	s := &a.signs
	l := at.lock
	s.ignoredTokens = s.ignoredTokens || e.Value == ignoredFence
	if e.Value > noFence {
		s.fenced = true
		// An attempt that was already waiting may have been granted first, and heard last.
		if l.fencedAt != 0 && a.untouched(at) && (at.started > l.fencedAt || e.Value == l.fence) {
			s.tokens++
			if e.Value <= l.fence {
				s.fallenTokens++
			}
		}
		if l.fencedAt == 0 || e.Value > l.fence {
			l.fence = e.Value
			l.fencedAt = e.At
		}
	}
	if l.freed && l.idle.active && at.started < l.lastEnd {
		gap := a.runningTime() - l.idle.since
		s.handOvers++
		if gap > max(2*a.Retry.Max, min(a.Lease/2, 900*time.Millisecond)) {
			s.lateHandOvers++
			s.longestHandOver = max(s.longestHandOver, gap)
		}
	}
}

func (a *Auditor) noteAnswer(at *attempt, outcome workload.Outcome) {
	s := &a.signs
	if outcome == workload.GaveUp && time.Duration(a.now-at.started) < a.Wait*9/10 {
		s.cutOff++
	}
	if outcome.IsAnswer() {
		s.lastAnswer = a.now
	}
	// Broken connections are found one by one, long after the strike that broke them.
	if !a.untouched(at) || a.struck.serverStruck || a.During && len(a.struck.strikes) > 0 {
		return
	}
	failed := outcome == workload.Failed || outcome == workload.Unknown
	switch {
	case failed && at.steps[len(at.steps)-1].Step != Died && !at.refusedByFence():
		s.errors++
	case !a.Locked || at.acquired != 0 || outcome == workload.GaveUp:
		s.answers++
	}
}

func (at *attempt) refusedByFence() bool {
	return slices.ContainsFunc(at.steps, func(e Event) bool { return e.Step == workload.FenceRefused })
}

// fencesInDoubt says why the lock's tokens leave the verdict open.
func (a *Auditor) fencesInDoubt() string {
	s := a.signs
	refused := "the store refused " + plural(s.fenceRefusals, "fencing token")
	switch {
	case s.fenceRefusals == 0:
	case a.calm() && a.overlaps == 0:
		return refused + ", though there was no fault and no two owners held the lock at once. " +
			"The lock must give each new holder a higher token than the last"
	case 2*s.fallenTokens <= s.tokens:
	case !a.struck.serverStruck:
		return refused + " of holders that the fault had not touched. " +
			"The lock must give each new holder a higher token than the last"
	case a.overlaps == 0:
		return refused + " of new holders. Since the lock's server was struck, " +
			"its tokens have been lower than those that it gave out before"
	}
	return ""
}

func (a *Auditor) mostlyErrors() string {
	s := a.signs
	if s.errors > s.answers {
		return fmt.Sprintf("%d of %d attempts ended in an error that no fault caused, "+
			"so a violation had little chance to show. Fix the cause of the errors first", s.errors, s.errors+s.answers)
	}
	return ""
}

func (a *Auditor) warnings(trial results.Trial, after Ending) []string {
	s := a.signs
	warnings := []string{}
	warn := func(when bool, format string, args ...any) {
		if when {
			warnings = append(warnings, fmt.Sprintf(format, args...))
		}
	}
	warn(trial.Latency[results.LatencyAll].Clamped > 0, "some latencies were longer than the histogram can hold, "+
		"and are counted as %s", results.MaxLatency)
	warn(s.ignoredTokens, "the lock returned a fencing token in Hold.Fence, but Hold.Fenced was false, "+
		"so the store did not check the token: set Fenced to true")
	warn(!a.Fault && a.longStall() != "", "%s. The figures include that stall, "+
		"and a lease may have run out because of it", a.longStall())
	if after.Outside != nil {
		warn(after.Outside.Warning != "", "%s", after.Outside.Warning)
	}
	if !a.calm() {
		return warnings // refused rivals and lost leases are the faults' doing
	}
	// A lease that is left to run out keeps everyone waiting; a lost wake-up, only the last.
	neverFreed := s.lateHandOvers > 1 && 2*s.lateHandOvers > s.handOvers && s.longestHandOver < a.Lease*3/2
	warn(neverFreed, "after %d of %d releases, the next buyer got the lock only when the lease ran out. "+
		"Either the release reports success and frees nothing, or it wakes no waiter", s.lateHandOvers, s.handOvers)
	warn(!neverFreed && s.lateHandOvers > 0, "after %s, the lock stayed free for up to %s although buyers were "+
		"waiting for it: a waiter missed its wake-up, the waiters' tries kept colliding, or an acquire that failed "+
		"took the lock all the same", plural(s.lateHandOvers, "release"), brief(s.longestHandOver))
	warn(trial.Unserved > 0, "%s", a.describeUnserved(trial, neverFreed))
	warn(s.outlivedLeases > 0, "%s found that the lock had expired already. The holds last longer than the lease, "+
		"so raise --ttl or use a lock that renews its lease", plural(s.outlivedLeases, "release"))
	warn(s.vanishedLeases > 0 && after.DataLost == "", "%s found the lock gone, well within its lease. "+
		"Either the server dropped the lock, the server's clock is ahead of the client's, or another owner released it",
		plural(s.vanishedLeases, "release"))
	return warnings
}

func (a *Auditor) describeUnserved(trial results.Trial, neverFreed bool) string {
	o := trial.Outcomes
	text := fmt.Sprintf("%d of %d attempts went unserved (%d gave up, %d failed, %d unknown", trial.Unserved,
		trial.Attempts, o.GaveUp, o.Failed, o.Unknown)
	if a.abandoned > 0 {
		text += fmt.Sprintf(", %d answered after --patience", a.abandoned)
	}
	text += ")"
	n := value(trial.Undersold)
	if n > 0 {
		text += ", leaving " + plural(n, "unit") + " unsold"
	}
	switch {
	case o.GaveUp == 0 || a.stuck != "" || neverFreed:
		return text
	case a.steady() && 2*a.signs.cutOff > o.GaveUp:
		return text + ". The sale ended while they were waiting, so their true latency is higher than shown. " +
			"Lower the load"
	}
	return text + ". Their latency counts only until they gave up, so the true latency is higher than shown. " +
		"Lower the load, or raise --wait"
}
