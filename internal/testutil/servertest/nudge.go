package servertest

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

// Nudged makes waiters ask anew every second. The race in rueidislock that leaves
// one asleep (docs/strategies.md) would otherwise fail a test now and then.
func Nudged(lock strategies.Strategy) strategies.Strategy {
	open := lock.Open
	lock.Open = func(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
		locker, err := open(ctx, env)
		if err != nil {
			return nil, err
		}
		return nudger{locker, locker.(io.Closer)}, nil
	}
	return lock
}

type nudger struct {
	strategies.Locker
	io.Closer
}

func (n nudger) Acquire(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
	for left := req.Wait; ; left -= time.Second {
		req.Wait = min(left, time.Second)
		hold, err := n.Locker.Acquire(ctx, req)
		if left <= time.Second || !errors.Is(err, strategies.ErrNotAcquired) {
			return hold, err
		}
	}
}
