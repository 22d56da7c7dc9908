// Package bounded puts time limits on lock clients that block for as long as
// their server is away. The caller moves on, and the client finishes cleaning
// up in the background, so that giving up orphans nothing.
package bounded

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

const (
	// Timeout is the longest wait for the server, beyond the wait for the lock.
	Timeout = 10 * time.Second
	// Grace is how long a cancelled attempt may keep its caller while it cleans up.
	Grace = 2 * time.Second
)

// ErrNoAnswer means that the server, not a holder, kept the caller waiting.
var ErrNoAnswer = errors.New("the lock's server did not answer")

type outcome struct {
	hold strategies.Hold
	err  error
}

// Acquire runs attempt, which keeps to wait by itself while its server answers.
// A lock that it gets after the caller has left is released.
func Acquire(
	ctx context.Context,
	wait time.Duration,
	attempt func(context.Context) (strategies.Hold, error),
) (strategies.Hold, error) {
	if err := ctx.Err(); err != nil {
		return strategies.Hold{}, err
	}
	// No deadline is passed on: gRPC would have the server enforce it, a moment early.
	attemptCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	finished, left := make(chan outcome), make(chan struct{})
	defer close(left)
	go func() {
		hold, err := attempt(attemptCtx)
		select {
		case finished <- outcome{hold, err}:
		case <-left:
			if err == nil {
				_ = hold.Release(attemptCtx) // nobody is left to tell
			}
		}
	}()

	reason := ErrNoAnswer
	select {
	case result := <-finished:
		return result.hold, result.err
	case <-ctx.Done():
		reason = ctx.Err()
	case <-time.After(min(wait, math.MaxInt64-Timeout) + Timeout):
	}
	cancel()
	select {
	case result := <-finished:
		if result.err == nil {
			return result.hold, nil
		}
	case <-time.After(Grace):
	}
	return strategies.Hold{}, reason
}

// Call waits for do until ctx ends, and for Timeout at most.
func Call(ctx context.Context, do func() error) error {
	finished := make(chan error, 1)
	go func() { finished <- do() }()
	select {
	case err := <-finished:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(Timeout):
		return fmt.Errorf("%w in %s", ErrNoAnswer, Timeout)
	}
}

// Hold makes a hold whose Release runs release once, whatever its context says.
func Hold(release func() error) strategies.Hold {
	var released atomic.Bool
	return strategies.Hold{Release: func(context.Context) error {
		if released.Swap(true) {
			return strategies.ErrNotHeld
		}
		return Call(context.Background(), release)
	}}
}
