package sellers

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/lockbench/lockbench/workload"
)

// The sellers whose locks are the database's own, on the rows that they change.

// ForUpdate spends Hold with the stock's row locked.
type ForUpdate struct{ Till }

// Sell makes one purchase attempt.
func (s ForUpdate) Sell(ctx context.Context, a *workload.Attempt) (workload.Outcome, error) {
	return workload.AfterWrite(s.shop().TakeLocked(ctx, a, func(reading workload.Reading) {
		a.Tell(workload.Read, reading.Stock)
		if !a.Reads {
			halt(a)
		}
		if _, refused := reading.Refusal(); !refused || a.Reads {
			a.Work(s.Hold)
		}
	}))
}

// SkipLocked spends Hold with one unit's row locked. It pauses while others have claimed all that is left.
type SkipLocked struct {
	Till
	// Endless means that the rows only stand for a stock that must not run out.
	Endless bool
	// Latest has, for each item, the unit that this process claimed last.
	Latest []atomic.Int64
}

// Sell makes one purchase attempt.
func (s SkipLocked) Sell(ctx context.Context, a *workload.Attempt) (workload.Outcome, error) {
	latest := &s.Latest[a.Item]
	claim := func(ctx context.Context, order workload.Order) (workload.Outcome, error) {
		return s.shop().ClaimUnit(ctx, order, latest.Load(), func(unit int64) {
			latest.Store(unit)
			s.work(a)
		})
	}
	outcome, err := s.untilNoConflict(ctx, a, func() { a.Tell(workload.Waiting, 0) }, claim)
	if s.Endless && outcome == workload.SoldOut {
		return workload.Failed, errors.New("the rows that stood for an endless stock ran out: give --stock")
	}
	return outcome, err
}
