// Package audit turns a sale's history and the store's counts into figures and a
// verdict. It is a pure function of those: it reads no clock, and it knows no
// strategy and no fault by name.
package audit

import (
	"time"

	"github.com/lockbench/lockbench/internal/audit/lockmodel"
	"github.com/lockbench/lockbench/workload"
)

// An Event is one entry of the history.
type Event struct {
	// At is on the coordinator's monotonic clock, in nanoseconds.
	At    int64
	Value int64
	Buyer int32
	Item  int32
	// Worker numbers the process from 0, or is NoWorker.
	Worker int32
	Step   workload.Step
}

// NoWorker is the Worker of an event that a server or the fault caused.
const NoWorker = -1

// Steps that belong to no attempt.
const (
	// StallBegan and StallEnded enclose a time in which a worker did not run or a
	// server did not answer. StallEnded's value is its length.
	StallBegan workload.Step = 100 + iota
	StallEnded
	// Died ends a worker's history, at its last sign of life.
	Died
	// FaultBegan and FaultOver enclose a fault's script. FaultOver's value is when
	// the crowd is let in.
	FaultBegan
	FaultOver
	// Struck and StrikeOver enclose a strike, whose number is their Buyer. Struck's
	// value is its Effect, and its Worker the one struck. A script's strike ends
	// with the script.
	Struck
	StrikeOver
	// Numbered gives an attempt the number in its order's ID.
	Numbered
)

// StepName is the step's name in a saved history.
func (e Event) StepName() string {
	if e.Step >= StallBegan {
		return [...]string{"stall_began", "stall_ended", "died", "fault_began", "fault_over", "struck", "strike_over", "numbered"}[e.Step-StallBegan]
	}
	return [...]string{
		"arrived", "waiting", "acquired", "read", "worked", "wrote", "fence_refused", "conflicted",
		"reentered", "reentry_refused", "releasing", "released", "answered", "asking", "named",
		"routed", "cancelled", "untimed", "retried",
		"looking", "filled",
	}[e.Step]
}

// StallEvents are the two events of a stall.
func StallEvents(from, to int64, worker int32) []Event {
	return []Event{{At: from, Step: StallBegan, Worker: worker}, {At: to, Step: StallEnded, Worker: worker, Value: to - from}}
}

// Setup is what the audit must know before the first event.
type Setup struct {
	// Start is the common start.
	Start int64
	// Duration is the measured window, which follows Warmup. A rush has none.
	Warmup, Duration time.Duration
	OpenLoop         bool
	// Expected is about how long the trial can last. It sizes the intervals.
	Expected time.Duration

	// Buyers are numbered from 0. Those from Buyers up belong to the fault, and
	// the first of them is its victim.
	Buyers int
	// Clicks consecutive buyers are one person.
	Clicks int
	Items  int
	// Stock is each item's at the start. Unlimited means that it cannot run out.
	Stock     int64
	Unlimited bool
	// GuardedWrite means that buyers are admitted in one place, and the store then
	// refuses any order beyond its own stock.
	GuardedWrite bool
	// Patience, unless zero, is how long a buyer waits for an answer. Retries is how
	// often one who got none asks again.
	Patience time.Duration
	Retries  int
	// Cancels means that some buyers are to give their order back.
	Cancels bool

	// Service means that the user's own service sells. It is Silent if its replies do not
	// tell what happened. ListsOrders and AsksPending say which commands it has.
	// Limits means that it has a reply for a person who has bought already.
	Service, Silent, ListsOrders, AsksPending, Limits bool

	// Locked means that buyers take a lock: the item's, unless they name one.
	Locked, NamesLocks bool
	// Model says who may hold it together. Readers means that some attempts only read the stock.
	Model   lockmodel.Model
	Readers bool
	// Wait is the longest that a buyer waits for it, and LongestPause between tries.
	Wait, LongestPause time.Duration
	// Lease is what stalls and holds are compared with; Expires says whether the
	// lock really has one.
	Lease   time.Duration
	Expires bool
	// StuckAfter is how long a wanted lock may stay unheld.
	StuckAfter time.Duration
	// ClockErrors bounds each worker's clock error. It is zero on one host.
	ClockErrors []time.Duration

	// Fault means that a script runs before the crowd is let in.
	Fault bool
	// During means that strikes land while the crowd is at work.
	During bool
	Trace  bool
}

// StuckAfter is the contract's bound: two leases and the longest retry pause.
func StuckAfter(lease, longestPause time.Duration) time.Duration {
	return max(2*lease+longestPause, 2*time.Second)
}

func (s Setup) steady() bool { return s.Duration > 0 }

func (s Setup) impatient() bool { return s.Patience > 0 || s.Retries > 0 }

// repeats tells whether a person may ask more than once.
func (s Setup) repeats() bool { return s.Clicks > 1 || s.Retries > 0 }

func (s Setup) calm() bool { return !s.Fault && !s.During }

func (s Setup) sinceStartMs(at int64) float64 { return float64(at-s.Start) / 1e6 }
