// Package workload is the sale: when buyers arrive, what a purchase is, and
// what it asks of a store.
package workload

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/internal/sys/clock"
)

// Outcome is what an attempt was told.
type Outcome uint8

// The outcomes. Failed is surely no order; Unknown is perhaps one. Looked is that
// of an attempt that only read the stock, and Abandoned that of a buyer who walked away.
const (
	Sold Outcome = iota
	SoldOut
	Limit
	GaveUp
	Failed
	Unknown
	Looked
	Abandoned
)

func (o Outcome) String() string {
	return [...]string{"sold", "sold_out", "limit", "gave_up", "failed", "unknown", "looked", "abandoned"}[o]
}

// IsAnswer tells whether the buyer learnt what they came for, good news or bad.
func (o Outcome) IsAnswer() bool { return o < GaveUp || o >= Looked }

// A Seller tries to buy one unit. Many goroutines call it at once.
type Seller interface {
	// Sell returns the outcome and, beside it, whatever went wrong on the way.
	// The context ends the wait, never a write.
	Sell(ctx context.Context, attempt *Attempt) (Outcome, error)
}

// A Drainer is a [Seller] that stores orders after it has answered.
type Drainer interface {
	// Drain is called once this process's buyers are answered, and returns when
	// no order is left to store. It tells how long ago this process stored its
	// last, and a negative time if it stored none.
	Drain(ctx context.Context) (sinceLastOrder time.Duration, err error)
}

// An Attempt is one buyer's try at one unit.
type Attempt struct {
	Order
	// Buyer numbers the client, from 0, across all processes.
	Buyer int
	// Key names the item's lock.
	Key string
	// Wait is the longest wait for the lock.
	Wait time.Duration
	// Seed decides the jitter of its retries. Zero leaves that to chance.
	Seed uint64
	// Scripted marks a fault's own buyer. All such must meet at one lock.
	Scripted bool
	// MorePermits is how many of a semaphore's permits it takes beside its own. A
	// fault's holder takes them all, because only a full lock must refuse a rival.
	MorePermits int
	// Saw is told each step as it happens. It may be nil.
	Saw func(step Step, value int64)
	// At is nil unless a fault is aimed at this attempt. It blocks at each point
	// for as long as the fault wants, and returns what to do there.
	At func(Point) Action
	// Then, if Sell sets it, is what the buyer does after the answer, such as cancelling the order.
	Then func() error
	// Resume, if Sell sets it, means that there is no outcome yet. It takes the place of Sell once Pause has passed.
	Resume func(context.Context) (Outcome, error)
	Pause  time.Duration
}

// A Step is something that happened in an attempt. Its value is zero unless
// stated.
type Step uint8

// The steps.
const (
	Arrived        Step = iota // value: the scheduled arrival, on the monotonic clock
	Waiting                    // refused or queued
	Acquired                   // value: the fence; -1 for none, -2 for one that is not marked Fenced
	Read                       // value: the stock
	Worked                     // value: nanoseconds really spent
	Wrote                      // value: the stock
	FenceRefused               // value: the fence
	Conflicted                 // an optimistic write lost
	Reentered                  // the holder entered its own lock and left it
	ReentryRefused             // the holder could not enter its own lock
	Releasing                  // the hold has ended
	Released                   // value: ReleasedOwn, ReleasedLost or ReleaseFailed
	Answered                   // value: the Outcome
	Asking                     // value: the number of the lock that it now waits for, where that is not the item's
	Named                      // value: the number, from 1, of the person whom it buys for at a service
	// value: the service's instance, from 1, that it asks; the first unless this says otherwise
	Routed
	// an order was given back, perhaps after its attempt; value: the person, negated if the service did not confirm it
	Cancelled
	Untimed  // it ended before the request that a rush times, so it has no latency
	Retried  // it repeats an attempt that got no answer; value: the buyer of the first attempt
	Looking  // comes just before the arrival of an attempt that only reads the stock
	Filled   // value: how many permits of a semaphore its coming hold has beside its own
	Resumed  // it goes on after a pause; value: the pause's nanoseconds
	Holding  // its buyer has got past a step that may have taken a unit
	Operated // an operation begins, perhaps after its attempt; value: 256 times the person, plus its number
	// an operation or a cancel has paused, and sends its first request; value: the person
	Operating
)

// The values of a Released step.
const (
	ReleasedOwn = iota
	ReleasedLost
	ReleaseFailed
)

// A Point is a place in the purchase where a fault can hold it.
type Point uint8

// The points.
const (
	AfterRead     Point = iota + 1 // between the read and the write
	BeforeRelease                  // the hold has ended, and nothing of the release is sent
)

// An Action is what an attempt does when a fault lets it leave a point. After
// any but GoOn it comes to the same point again.
type Action uint8

// The actions.
const (
	GoOn         Action = iota
	Reenter             // try the same lock once as the same owner, and release that inner hold
	ReleaseEarly        // release now, and write all the same
)

// Tell reports a step to Saw.
func (a *Attempt) Tell(step Step, value int64) {
	if a.Saw != nil {
		a.Saw(step, value)
	}
}

// Work spends the time that a purchase takes.
func (a *Attempt) Work(hold time.Duration) {
	if hold > 0 {
		start := clock.Now()
		clock.Work(hold)
		a.Tell(Worked, clock.Now()-start)
	}
}

// AfterWrite is what the result of a store's write means to its buyer.
func AfterWrite(outcome Outcome, err error) (Outcome, error) {
	if err == nil {
		return outcome, nil
	}
	outcome = Unknown
	if errors.Is(err, ErrNotWritten) {
		outcome = Failed
	}
	return outcome, fmt.Errorf("write: %w", err)
}
