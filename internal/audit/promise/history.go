// Package promise judges whether a lock kept its promises. It sees only what owners
// were told and when, and when each fault began and ended; it knows nothing of any
// lock's keys or commands. docs/check.md states the promises.
//
// The judge has three steps, each a pure function of the history. The safety step
// (safety.go) looks for holds that cannot all have stood. The liveness step (liveness.go)
// looks for owners who were kept out for no reason. The explanation step (explain.go) names the
// likeliest cause of an overlap or a refusal, and never adds or drops a violation.
package promise

import (
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/audit/lockmodel"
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

const never = audit.Never

// A History is one experiment. Its times count from the experiment's start.
type History struct {
	// Calls are in the order in which they were sent.
	Calls   []Call
	Strikes []audit.Strike
	// Requests are those that process 1 sent to its server, in order.
	Requests []Request
	End      time.Duration
}

// A Request has the same Shape as those that differ from it only in their values.
type Request struct {
	At    time.Duration
	Shape string
}

// An Answer is what a call was told.
type Answer int

// The answers. No is a wait that ran out or was cancelled, or a release of a lock that was lost.
const (
	Unanswered Answer = iota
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
	// Shared marks a reader of a read-write lock.
	Shared bool
	// Filler marks an owner that only keeps one of a semaphore's permits taken.
	Filler bool
	Wait   time.Duration
	// Answered is [audit.Never] for a call that stayed open.
	Sent, Answered time.Duration
	// Cancelled, unless zero, is when the owner cancelled its acquire.
	Cancelled time.Duration
	Answer    Answer
	Error     string
	Fence     int64
	Fenced    bool
}

// Granted tells whether the call is an acquire that got the lock.
func (c Call) Granted() bool { return !c.Release && c.Answer == Yes }

func (c Call) took() time.Duration { return c.Answered - c.Sent }

func (c Call) openAt(at time.Duration) bool { return c.Sent <= at && at <= c.Answered }

// waited is for how long the owner was willing to wait.
func (c Call) waited() time.Duration {
	if c.Cancelled > 0 {
		return min(c.Wait, c.Cancelled-c.Sent)
	}
	return c.Wait
}

// Traits are what is claimed or known of a lock.
type Traits struct {
	lockmodel.Model
	// Lease is also the yardstick of time for a lock that has none.
	Lease time.Duration
	// Leaseless holds last until they are released or their connection ends.
	Leaseless                       bool
	Renewed, Reentrant, Cancellable bool
	// LocalMutex means that a process refuses its other owners by itself until a holder releases,
	// even if the server has long forgotten that hold.
	LocalMutex bool
	// Handover is how long a waiter usually takes to get a freed lock.
	Handover time.Duration
	// Sweep is how late a server may notice that a lease has expired.
	Sweep time.Duration
	// ExtraSlack is allowed on top of the usual, on all that should happen at once.
	ExtraSlack time.Duration
}

// Expiring tells whether a hold ends by itself after one lease.
func (t Traits) Expiring() bool { return !t.Renewed && !t.Leaseless }
