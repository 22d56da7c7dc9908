// Package promise judges whether a lock kept its promises. It sees only what
// owners were told and when, and when each fault began and ended; it knows
// nothing of any lock's keys or commands. docs/check.md states the promises.
package promise

import (
	"math"
	"time"
)

// The promises.
const (
	Exclusion = "exclusion"
	Lease     = "lease"
	Release   = "release"
	Renewal   = "renewal"
	Waiting   = "waiting"
	Recovery  = "recovery"
	Reentry   = "reentry"
	Fence     = "fence"
)

// Names lists the promises in the order of the table's columns.
func Names() []string {
	return []string{Exclusion, Lease, Release, Renewal, Waiting, Recovery, Reentry, Fence}
}

// Never is the time of what did not happen. Sums with it do not overflow.
const Never = time.Duration(math.MaxInt64 / 4)

// A History is one experiment. Its times count from the experiment's start.
type History struct {
	// Calls are in the order in which they were sent.
	Calls  []Call
	Faults []Fault
	End    time.Duration
}

// An Outcome is what a call was answered.
type Outcome int

// The outcomes. No is a wait that ran out, or a release of a lock that was lost.
const (
	Unanswered Outcome = iota
	Yes
	No
	Failed
)

// A Call is one acquire or release.
type Call struct {
	Owner   string
	Process int
	Key     string
	Release bool
	Wait    time.Duration
	// Answered is Never for a call that stayed open.
	Sent, Answered time.Duration
	Outcome        Outcome
	Error          string
	Fence          int64
	Fenced         bool
}

// An Effect is what a fault does to a process's requests.
type Effect int

// The effects.
const (
	// Withheld requests, or their replies, arrive when the fault ends.
	Withheld Effect = iota
	// Refused requests fail: with an error, or with the one connection that breaks.
	Refused
	// Disconnected is the loss of several connections, some of which may be idle.
	Disconnected
	// Forgotten is Disconnected, and the server also loses its locks.
	Forgotten
	Killed
	// Stalled is the machine's own doing.
	Stalled
)

// A Fault is something that happened to one process, or with Process 0 to all.
type Fault struct {
	Effect     Effect
	Process    int
	Begin, End time.Duration
	// Total is set where every request is withheld, not just one.
	Total bool
	// Idle is set where the one connection that broke may not have been in use.
	Idle bool
	// HungUp, unless zero, is when the client closed the connection of a withheld request.
	HungUp time.Duration
	// Story is a clause, such as "process 1 was paused".
	Story string
}

// Traits are what is claimed or known of a lock.
type Traits struct {
	// Lease is also the yardstick of time for a lock that has none.
	Lease time.Duration
	// Leaseless holds last until they are released or their connection ends.
	Leaseless          bool
	Renewed, Reentrant bool
	// Handover is how long a waiter usually takes to get a freed lock.
	Handover time.Duration
	// Slack is allowed on all that should happen at once, and Sweep on top of it
	// for a server that looks for expired leases only now and then.
	Slack, Sweep time.Duration
}

// Moment is the longest that a request can be held up without excusing anything.
func (t Traits) Moment() time.Duration { return t.Lease / 3 }

// longestLease lets a lock round its lease up to whole seconds, never down.
func (t Traits) longestLease() time.Duration { return wholeSeconds(t.Lease) + t.Sweep }

// shortestLease leaves room for the drift that locks subtract.
func (t Traits) shortestLease() time.Duration { return t.Lease - t.Lease/20 }

func wholeSeconds(d time.Duration) time.Duration {
	return (d + time.Second - 1).Truncate(time.Second)
}

func (f Fault) touches(process int, from, to time.Duration) bool {
	return (f.Process == 0 || f.Process == process) && f.Begin <= to && f.End >= from
}

func (f Fault) breaks() bool {
	return f.Effect == Refused || f.Effect == Disconnected || f.Effect == Forgotten
}

func (c Call) granted() bool { return !c.Release && c.Outcome == Yes }
