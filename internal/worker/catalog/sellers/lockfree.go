package sellers

import (
	"context"
	"errors"
	"fmt"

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
