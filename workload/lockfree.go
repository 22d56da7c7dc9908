package workload

import (
	"context"
	"errors"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

// Atomic sells in one step of the store. Buyers spend Hold before it, in parallel.
type Atomic struct {
	Store Store
	Hold  time.Duration
}

// Sell makes one purchase attempt.
func (s Atomic) Sell(ctx context.Context, a *Attempt) (Outcome, error) {
	workUnlocked(a, s.Hold)
	outcome, err := s.Store.Take(context.WithoutCancel(ctx), a.Order)
	if err != nil {
		return storeFailure(a, Unknown, "write", err)
	}
	return outcome, nil
}

// Optimistic reads, works, and writes only if nobody else has; otherwise it
// starts again.
type Optimistic struct {
	Store Store
	Hold  time.Duration
	Retry strategies.Retry
}

// Sell makes one purchase attempt.
func (s Optimistic) Sell(ctx context.Context, a *Attempt) (Outcome, error) {
	var outcome Outcome
	err := s.Retry.Poll(ctx, strategies.Request{Wait: a.Wait, Seed: a.Seed}, func() (_ bool, err error) {
		outcome, err = s.Store.TakeIfUnchanged(context.WithoutCancel(ctx), a.Order, func(reading Reading) {
			a.saw(Read, reading.Stock)
			workUnlocked(a, s.Hold)
		})
		if errors.Is(err, ErrConflict) {
			a.saw(Conflicted, 0)
			return false, nil
		}
		return true, err
	})
	switch {
	case err == nil:
		return outcome, nil
	case errors.Is(err, strategies.ErrNotAcquired), errors.Is(err, context.Canceled):
		return GaveUp, nil
	}
	return storeFailure(a, Unknown, "write", err)
}

// Reserve hands out one ticket for each unit, and lets only ticket holders
// write to the store. The store has the last word, since Tickets can forget.
type Reserve struct {
	Tickets Store
	Store   Decrementer
	Hold    time.Duration
}

// Sell makes one purchase attempt.
func (s Reserve) Sell(ctx context.Context, a *Attempt) (Outcome, error) {
	ctx = context.WithoutCancel(ctx)
	outcome, err := s.Tickets.Take(ctx, a.Order)
	if err != nil {
		return storeFailure(a, Failed, "reserve", err)
	}
	if outcome != Sold {
		return outcome, nil
	}
	workUnlocked(a, s.Hold)
	if outcome, err = s.Store.Decrement(ctx, a.Order); err != nil {
		return storeFailure(a, Unknown, "write", err)
	}
	return outcome, nil
}

// workUnlocked is where a fault strikes a seller that has no lock.
func workUnlocked(a *Attempt, hold time.Duration) {
	if a.At != nil {
		a.At(AfterRead)
	}
	work(a, hold)
}
