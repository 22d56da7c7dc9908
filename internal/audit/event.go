// Package audit turns a sale's history and the store's counts into figures and a
// verdict. It is a pure function of those: it reads no clock, and it knows no
// strategy and no fault by name.
package audit

import (
	"github.com/lockbench/lockbench/internal/sys/clock"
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
	// Numbered gives a buyer's next attempt the number in its order's ID.
	Numbered
)

// StepName is the step's name in a saved history.
func (e Event) StepName() string {
	if e.Step >= StallBegan {
		return [...]string{
			"stall_began", "stall_ended", "died", "fault_began", "fault_over", "struck", "strike_over", "numbered",
		}[e.Step-StallBegan]
	}
	return [...]string{
		"arrived", "waiting", "acquired", "read", "worked", "wrote", "fence_refused", "conflicted",
		"reentered", "reentry_refused", "releasing", "released", "answered", "asking", "named",
		"routed", "cancelled", "untimed", "retried",
		"looking", "filled", "resumed", "holding", "operated", "operating",
	}[e.Step]
}

// StallEvents are the two events of a stall, if what was due at one time came so late as to be one.
func StallEvents(from, to int64, worker int32) []Event {
	if !clock.Stalled(from, to) {
		return nil
	}
	return []Event{
		{At: from, Step: StallBegan, Worker: worker},
		{At: to, Step: StallEnded, Worker: worker, Value: to - from},
	}
}
