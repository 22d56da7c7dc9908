package worker

import (
	"context"
	"errors"

	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
)

// reportWithdrawn waits until this process asks for no lock any more. An adapter that
// cannot cancel goes on asking after its buyers have left.
func (t *trial) reportWithdrawn(buyersGone <-chan struct{}) {
	<-buyersGone
	if pipe, ok := t.opened.Locker.(adapter); ok {
		pipe.AwaitIdle()
	}
	t.journal.flush(wire.Report{Withdrawn: true})
}

// tryAlone asks for a lock that nobody else wants. It is no attempt, and is not in the history.
func (t *trial) tryAlone(ctx context.Context, instruction wire.Instruction) {
	hold, err := t.opened.Locker.Acquire(ctx, strategies.Request{Key: t.env.Key(instruction.Lock),
		Owner: t.IDPrefix + "alone", Wait: instruction.Wait})
	if err == nil && hold.Release != nil {
		_ = hold.Release(ctx) // the sweep removes what this leaves
	}
	t.journal.flush(wire.Report{RefusedAlone: new(errors.Is(err, strategies.ErrNotAcquired))})
}
