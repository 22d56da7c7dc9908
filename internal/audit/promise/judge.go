package promise

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

type judge struct {
	Traits
	History
	Judgement
}

// Judge reports the violations that a history proves. Wherever the order or the
// time of something is in doubt, the doubt counts for the lock.
func Judge(history History, traits Traits) Judgement {
	judgement := judgeAll(history, traits)
	stalled := func(f Fault) bool { return f.Effect == Stalled }
	if slices.ContainsFunc(history.Faults, stalled) {
		long := slices.ContainsFunc(history.Faults, func(f Fault) bool {
			// A request is held up so that the others can move, which they cannot in a stall.
			return stalled(f) && f.End-f.Begin > traits.Moment() || f.Effect == Withheld && history.stalledDuring(f) > max((f.End-f.Begin)/2, traits.Lease/10)
		})
		history.Faults = slices.DeleteFunc(slices.Clone(history.Faults), stalled)
		judgement.Stalled = long || len(judgeAll(history, traits).Violations) > len(judgement.Violations)
	}
	return judgement
}

func (h History) stalledDuring(f Fault) (total time.Duration) {
	for _, stall := range h.Faults {
		if stall.Effect == Stalled {
			total += max(0, min(stall.End, f.End)-max(stall.Begin, f.Begin))
		}
	}
	return total
}

func judgeAll(history History, traits Traits) Judgement {
	j := &judge{Traits: traits, History: history, Judgement: Judgement{Tested: map[string]bool{}}}
	j.Faults = slices.Concat(j.Faults, j.staleConnections())
	slices.SortStableFunc(j.Faults, func(a, b Fault) int { return cmp.Compare(a.Begin, b.Begin) })
	var keys []string
	for _, c := range j.Calls {
		if !slices.Contains(keys, c.Key) {
			keys = append(keys, c.Key)
		}
	}
	for _, key := range keys {
		l := j.lockOf(key)
		// Once two have held a lock, nothing says whose it is.
		l.horizon = l.judgeOverlaps()
		l.judgeFences()
		l.judgeRefusals()
		l.judgeWaits()
	}
	j.judgeErrors()
	slices.SortStableFunc(j.Violations, func(a, b Violation) int { return cmp.Compare(a.At, b.At) })
	return j.Judgement
}

// report notes the first violation of each promise under each rule.
func (j *judge) report(rule Rule, at time.Duration, evidence string, promises ...string) {
	for _, promise := range promises {
		j.Tested[promise] = true
		if !slices.ContainsFunc(j.Violations, func(v Violation) bool { return v.Rule == rule && v.Promise == promise }) {
			j.Violations = append(j.Violations, Violation{promise, rule, at, j.background(at) + evidence})
		}
	}
}

// background tells the last faults before a violation.
func (j *judge) background(at time.Duration) string {
	var stories []string
	for _, f := range j.Faults {
		if f.Story != "" && f.Effect != Stalled && f.Begin <= at {
			stories = append(stories, strings.ToUpper(f.Story[:1])+f.Story[1:]+". ")
		}
	}
	stories = slices.Compact(stories)
	return strings.Join(stories[max(0, len(stories)-3):], "")
}

// staleConnections excuses the first failure after a disconnection, however late
// it comes: a client learns that an idle connection is broken by using it.
func (j *judge) staleConnections() (found []Fault) {
	for _, f := range j.Faults {
		if f.Effect != Disconnected && f.Effect != Forgotten && !f.Idle {
			continue
		}
		var excused []int
		for _, c := range j.Calls {
			if c.Outcome == Failed && c.Answered > f.End+j.Lease && f.touches(c.Process, 0, Never) && !slices.Contains(excused, c.Process) {
				excused = append(excused, c.Process)
				found = append(found, Fault{Effect: Withheld, Process: c.Process, Begin: c.Sent, End: c.Answered, HungUp: c.Sent})
			}
		}
	}
	return found
}

// severe tells whether a fault makes requests fail or go unanswered.
func (j *judge) severe(f Fault) bool {
	return f.breaks() || f.Effect == Killed || f.HungUp != 0 || f.End-f.Begin > j.Moment()
}

// excuse tells whether a process's requests may have failed between two times, and
// when the last of them may have reached the server. A process has a lease to recover.
func (j *judge) excuse(process int, from, to time.Duration) (until time.Duration, excused bool) {
	for _, f := range j.Faults {
		since := from
		if f.breaks() || f.Effect == Withheld && f.End-f.Begin > j.Moment() {
			since -= j.Lease
		}
		if j.severe(f) && f.touches(process, since, to) {
			until, excused = max(until, f.End), true
		}
	}
	return until, excused
}

// excuseOf is the excuse of one call. A client that hangs up on a request only
// because its wait has run out cannot call that request unanswered.
func (j *judge) excuseOf(c Call) (until time.Duration, excused bool) {
	others := *j
	others.Faults = slices.Clone(j.Faults)
	for i, f := range others.Faults {
		if c.Wait > 0 && c.Outcome == No && f.HungUp >= c.Sent+c.Wait*9/10 {
			others.Faults[i].HungUp = 0
		}
	}
	return others.excuse(c.Process, c.Sent, c.Answered)
}

// delay is how long a process was held up between two times. With process 0 it
// is how long any was.
func (j *judge) delay(process int, from, to time.Duration) (total time.Duration) {
	for _, f := range j.Faults {
		if (f.Effect == Withheld || f.Effect == Stalled) && f.touches(cmp.Or(process, f.Process), from, to) {
			total += min(f.End, to) - max(f.Begin, from)
		}
	}
	return total
}

func (j *judge) death(process int) time.Duration {
	for _, f := range j.Faults {
		if f.Effect == Killed && f.Process == process {
			return f.Begin
		}
	}
	return Never
}

// recovered tells whether a process is past a fault from which it had to recover.
func (j *judge) recovered(process int, at time.Duration) bool {
	return slices.ContainsFunc(j.Faults, func(f Fault) bool {
		return f.Effect != Stalled && f.Effect != Killed && j.severe(f) && f.touches(process, 0, Never) && f.End+j.Lease < at
	})
}

// withRecovery adds that promise where a process no longer works as it did.
func (j *judge) withRecovery(process int, at time.Duration, promises ...string) []string {
	if j.recovered(process, at) {
		return append(promises, Recovery)
	}
	return promises
}

// judgeErrors finds the acquires that fail, or never end, though the server answers.
func (j *judge) judgeErrors() {
	for _, c := range j.Calls {
		if _, excused := j.excuseOf(c); excused {
			continue
		}
		recovered := j.recovered(c.Process, c.Sent)
		j.Tested[Recovery] = j.Tested[Recovery] || recovered
		switch {
		case c.Release && c.Outcome == Unanswered && j.End-c.Sent > j.Lease+j.Slack:
			j.report(EndedLate, j.End, fmt.Sprintf("%s's release never returned.", c.Owner), j.withRecovery(c.Process, c.Sent, Release)...)
		case c.Release || c.Outcome != Failed || j.delay(c.Process, c.Sent, c.Answered) > 0:
		case j.contended(c) && c.Answered-c.Sent >= c.Wait*3/4:
			// An error in place of a refusal, on time, is a matter of style.
		case recovered:
			j.report(Erred, c.Answered, fmt.Sprintf("More than a lease later, %s's acquire still failed: %s.", c.Owner, c.Error), Recovery)
		case j.contended(c):
			j.report(Erred, c.Answered, fmt.Sprintf("%s asked for a taken lock with a wait of %s, and after %s failed instead of waiting: %s.",
				c.Owner, span(c.Wait), span(c.Answered-c.Sent), c.Error), Waiting)
		default:
			j.report(Erred, c.Answered, fmt.Sprintf("%s asked for a free lock and failed, though the server answered: %s.", c.Owner, c.Error), Waiting)
		}
	}
}

func (j *judge) contended(c Call) bool {
	return slices.ContainsFunc(j.lockOf(c.Key).claims(c), func(t claim) bool {
		return t.hold != nil && t.from <= c.Answered && t.until+j.Slack >= c.Sent
	})
}

func span(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", d.Seconds()), ".0") + " s"
}
