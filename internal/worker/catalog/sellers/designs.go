package sellers

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/lockbench/lockbench/workload"
)

// Atomic sells in one step of the store. Buyers spend Hold before it, in parallel.
type Atomic struct{ Till }

// Sell makes one purchase attempt.
func (s Atomic) Sell(ctx context.Context, a *workload.Attempt) (workload.Outcome, error) {
	s.work(a)
	return workload.AfterWrite(s.inTurn(patienceOf(ctx, a), a, s.Store.Take))
}

// Optimistic reads, works, and writes only if nobody else has; otherwise it starts again.
type Optimistic struct{ Till }

// Sell makes one purchase attempt.
func (s Optimistic) Sell(ctx context.Context, a *workload.Attempt) (workload.Outcome, error) {
	return s.untilNoConflict(ctx, a, nil, func(ctx context.Context, order workload.Order) (workload.Outcome, error) {
		outcome, err := s.Store.TakeIfUnchanged(ctx, order, func(reading workload.Reading) {
			a.Tell(workload.Read, reading.Stock)
			s.work(a)
		})
		if errors.Is(err, workload.ErrConflict) {
			a.Tell(workload.Conflicted, 0)
		}
		return outcome, err
	})
}

// Reserve hands out one ticket for each unit from its Till, and lets only ticket holders
// write the order. Orders has the last word, since the Till can forget.
type Reserve struct {
	Till
	Orders workload.Decrementer
}

// Sell makes one purchase attempt.
func (s Reserve) Sell(ctx context.Context, a *workload.Attempt) (workload.Outcome, error) {
	// Only the wait for a ticket can end early: a buyer who left with one would strand its unit.
	outcome, err := s.inTurn(patienceOf(ctx, a), a, s.Store.Take)
	if err != nil {
		return workload.Failed, fmt.Errorf("reserve: %w", err)
	}
	if outcome != workload.Sold {
		return outcome, nil
	}
	s.work(a)
	return workload.AfterWrite(s.Orders.Decrement(context.Background(), a.Order))
}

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

// PerBuyer takes the lock of the person in place of the item's.
type PerBuyer struct {
	// Purchase needs a Decrementer, since an item's buyers no longer exclude each other.
	Purchase workload.Purchase
	// Key names a lock by its number.
	Key func(lock int) string
}

// Sell makes one purchase attempt.
func (s PerBuyer) Sell(ctx context.Context, a *workload.Attempt) (workload.Outcome, error) {
	// Without --clicks each buyer is a person, and may buy again. The two kinds share no number.
	lock := 2 * a.Person
	if a.Person == 0 {
		lock = 2*a.Buyer + 1
	}
	a.Key = s.Key(lock)
	a.Tell(workload.Asking, int64(lock))
	return s.Purchase.Sell(ctx, a)
}
