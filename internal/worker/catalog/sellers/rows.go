package sellers

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// The sellers whose locks are the database's own, on the rows that they change.

// A RowLocker sells in a transaction that begins by locking the stock's row.
type RowLocker interface {
	TakeLocked(ctx context.Context, order workload.Order, wait time.Duration, saw func(workload.Step, int64), work func(workload.Reading)) (workload.Outcome, error)
}

// ForUpdate spends Hold with the stock's row locked.
type ForUpdate struct {
	Store RowLocker
	Hold  time.Duration
}

// Sell makes one purchase attempt.
func (s ForUpdate) Sell(ctx context.Context, a *workload.Attempt) (workload.Outcome, error) {
	steps := func(step workload.Step, value int64) { saw(a, step, value) }
	outcome, err := s.Store.TakeLocked(ctx, a.Order, a.Wait, steps, func(reading workload.Reading) {
		saw(a, workload.Read, reading.Stock)
		if !a.Reads {
			halt(a)
		}
		if _, refused := reading.Refusal(); !refused || a.Reads {
			work(a, s.Hold)
		}
	})
	if err != nil {
		return failure(err)
	}
	return outcome, nil
}

// A UnitStore has a row for each unit.
type UnitStore interface {
	ClaimUnit(ctx context.Context, order workload.Order, from int64, work func(unit int64)) (workload.Outcome, error)
	ReadUnits(ctx context.Context, order workload.Order) (workload.Reading, error)
}

// SkipLocked spends Hold with one unit's row locked.
type SkipLocked struct {
	Store UnitStore
	Turns *Turns
	Hold  time.Duration
	// Retry is the pause while others have claimed all that is left.
	Retry strategies.Retry
	// Endless means that the rows only stand for a stock that must not run out.
	Endless bool
	// Latest has, for each item, the unit that this process claimed last.
	Latest []atomic.Int64
}

var errRowsRanOut = errors.New("the rows that stood for an endless stock ran out: give --stock")

// Sell makes one purchase attempt.
func (s SkipLocked) Sell(ctx context.Context, a *workload.Attempt) (workload.Outcome, error) {
	var outcome workload.Outcome
	var err error
	patience, latest := patienceOf(ctx, a), &s.Latest[a.Item]
	request := strategies.Request{Wait: a.Wait, Seed: a.Seed, OnWait: func() { saw(a, workload.Waiting, 0) }}
	left := s.Retry.Poll(ctx, request, func() (bool, error) {
		if !s.Turns.take(&patience) {
			return false, strategies.ErrNotAcquired
		}
		defer s.Turns.pass()
		outcome, err = s.Store.ClaimUnit(context.WithoutCancel(ctx), a.Order, latest.Load(), func(unit int64) {
			latest.Store(unit)
			halt(a)
			work(a, s.Hold)
		})
		return !errors.Is(err, workload.ErrConflict), nil
	})
	switch {
	case left != nil:
		return workload.GaveUp, nil //nolint:nilerr // an outcome, not a failure
	case err != nil:
		return failure(err)
	case s.Endless && outcome == workload.SoldOut:
		return workload.Failed, errRowsRanOut
	}
	return outcome, nil
}
