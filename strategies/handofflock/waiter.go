package handofflock

import (
	"container/list"
	"context"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

// leaveGrace is how long the last waiter to give up stays to see its process out
// of the queue, so that the lock is not passed to a caller who has returned.
const leaveGrace = 250 * time.Millisecond

// A waiter is one call of Acquire that stands in a line.
type waiter struct {
	line  *line
	owner string
	// once is set for a caller who will not wait.
	once bool
	// undecided is the line's channel of that name at the waiter's arrival.
	undecided <-chan struct{}

	place *list.Element // nil once the waiter is out of the line
	done  chan struct{}
	hold  *Hold
	err   error
}

func (w *waiter) finish(hold *Hold, err error) {
	w.line.waiters.Remove(w.place)
	if !w.once {
		w.line.patient--
	}
	w.place, w.hold, w.err = nil, hold, err
	close(w.done)
}

func (w *waiter) await(ctx context.Context, req strategies.Request) (*Hold, error) {
	start := time.Now()
	if w.undecided != nil {
		select {
		case <-w.done:
		case <-w.undecided:
		case <-ctx.Done():
			return w.giveUp(ctx.Err())
		}
		select {
		case <-w.done:
			return w.hold, w.err
		default:
		}
	}
	req.Waiting()
	limit := time.NewTimer(req.Wait - time.Since(start))
	defer limit.Stop()
	select {
	case <-w.done:
		return w.hold, w.err
	case <-limit.C:
		return w.giveUp(nil)
	case <-ctx.Done():
		return w.giveUp(ctx.Err())
	}
}

// giveUp takes the waiter out of its line. If the lock came first, a waiter whose
// time ran out keeps it and a cancelled one passes it on.
func (w *waiter) giveUp(cancelled error) (*Hold, error) {
	l := w.line
	var left <-chan error
	l.mu.Lock()
	switch {
	case w.place != nil:
		w.finish(nil, l.refusal())
		if l.idle() {
			if l.sent {
				left = l.confirmLeaving()
			}
			l.advance()
		}
	case w.hold != nil && cancelled != nil:
		left, _ = w.hold.release() // a hold that is lost needs no release
	}
	l.mu.Unlock()
	if left != nil {
		select {
		case <-left:
		case <-time.After(leaveGrace):
		}
	}
	if cancelled != nil {
		return nil, cancelled
	}
	return w.hold, w.err
}
