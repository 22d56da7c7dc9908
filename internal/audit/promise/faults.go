package promise

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
)

// faults answers what the strikes of a history may have done to a process.
type faults struct {
	limits
	// strikes are in the order of their beginnings.
	strikes []audit.Strike
}

func (l limits) faultsOf(history History) faults {
	f := faults{l, slices.Clone(history.Strikes)}
	// A client learns that an idle connection is broken by using it. So the first failure after
	// a disconnection counts as a timeout, however late it comes.
	for _, s := range history.Strikes {
		if s.Effect != audit.Disconnected && s.Effect != audit.Forgotten && !s.Idle {
			continue
		}
		excused := map[int]bool{}
		for _, c := range history.Calls {
			failedLate := c.Answer == Failed && c.Answered > s.End+l.recovery()
			if failedLate && touches(s, c.Process, 0, never) && !excused[c.Process] {
				excused[c.Process] = true
				f.strikes = append(f.strikes, audit.Strike{
					Effect: audit.Withheld, Process: c.Process, Begin: c.Sent, End: c.Answered, HungUp: c.Sent,
				})
			}
		}
	}
	slices.SortStableFunc(f.strikes, func(a, b audit.Strike) int { return cmp.Compare(a.Begin, b.Begin) })
	return f
}

func isStall(s audit.Strike) bool { return s.Effect == audit.Stalled }

func touches(s audit.Strike, process int, from, to time.Duration) bool {
	return (s.Process == 0 || s.Process == process) && s.Begin <= to && s.End >= from
}

// Disrupts tells whether a process needs time to recover from a strike.
func (t Traits) Disrupts(s audit.Strike) bool { return limits{t, usual}.disrupts(s) }

func (l limits) disrupts(s audit.Strike) bool {
	return s.Effect.Breaks() || s.Effect.Delays() && s.End-s.Begin > l.moment()
}

// excuse tells whether a process's requests may have failed or timed out between two times,
// and until when one of them may still have reached the server. A client that hung up on a
// request after ownHangUp did so by its own choice, which is no excuse.
func (f faults) excuse(process int, from, to, ownHangUp time.Duration) (until time.Duration, excused bool) {
	for _, s := range f.strikes {
		since := from
		switch {
		case f.disrupts(s):
			since -= f.recovery()
		case s.Effect != audit.Killed && s.End-s.Begin <= f.moment() && (s.HungUp == 0 || s.HungUp >= ownHangUp):
			continue
		}
		if touches(s, process, since, to) {
			until, excused = max(until, s.End), true
		}
	}
	return until, excused
}

// delay is how long a process was held up between two times. With process 0 it is how long any was.
func (f faults) delay(process int, from, to time.Duration) (total time.Duration) {
	for _, s := range f.strikes {
		if (s.Effect.Delays() || isStall(s)) && touches(s, cmp.Or(process, s.Process), from, to) {
			total += min(s.End, to) - max(s.Begin, from)
		}
	}
	return total
}

// first is when the first strike of a kind began that touches a process after a time.
func (f faults) first(process int, from time.Duration, matches func(audit.Strike) bool) time.Duration {
	for _, s := range f.strikes {
		if matches(s) && touches(s, process, from, never) {
			return s.Begin
		}
	}
	return never
}

func isDeath(s audit.Strike) bool      { return s.Effect == audit.Killed }
func isForgetting(s audit.Strike) bool { return s.Effect == audit.Forgotten }

// starved is the first time after from at which a process has been unable to renew for more
// than a moment within one lease. It counts either the stalls or the other strikes: a lock
// that renews on time has room for a moment of each.
func (f faults) starved(process int, from time.Duration, stalls bool) time.Duration {
	var gaps [][2]time.Duration
	for _, s := range f.strikes {
		if isStall(s) != stalls || !touches(s, process, 0, never) {
			continue
		}
		switch s.Effect {
		case audit.Refused:
			s.End = max(s.End, s.Begin+f.leases(f.allow.FailedRenewal))
		case audit.Disconnected:
			s.End += f.recovery()
		default:
		}
		spare := f.moment()
		for _, gap := range gaps {
			spare -= max(0, gap[1]-max(gap[0], s.Begin-f.Lease))
			s.Begin = max(s.Begin, gap[1])
		}
		if s.End-s.Begin > spare && s.End >= from {
			return s.Begin + max(0, spare)
		}
		gaps = append(gaps, [2]time.Duration{s.Begin, max(s.Begin, s.End)})
	}
	return never
}

// recovered tells whether a process is past a fault from which it had to recover.
func (f faults) recovered(process int, at time.Duration) bool {
	return slices.ContainsFunc(f.strikes, func(s audit.Strike) bool {
		return f.disrupts(s) && touches(s, process, 0, never) && s.End+f.recovery() < at
	})
}

// struck tells whether a fault was at work in a process between two times.
func (f faults) struck(process int, from, to time.Duration) bool {
	return slices.ContainsFunc(f.strikes, func(s audit.Strike) bool {
		if s.Effect == audit.Disconnected {
			s.End += f.recovery()
		}
		return !isStall(s) && touches(s, process, from, to)
	})
}

// broke tells whether a request of a process was made to fail between two times.
func (f faults) broke(process int, from, to time.Duration) bool {
	return f.first(process, from, func(s audit.Strike) bool { return s.Effect.Breaks() }) <= to
}
