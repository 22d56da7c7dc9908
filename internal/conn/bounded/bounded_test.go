package bounded

import (
	"context"
	"errors"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

func TestASilentServerKeepsTheCallerForABoundedTimeAndItsLateGrantIsReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer, released := make(chan struct{}), make(chan struct{})
		start := time.Now()
		_, err := Acquire(t.Context(), time.Minute, func(context.Context) (strategies.Hold, error) {
			<-answer
			return Hold(func() error { close(released); return nil }), nil
		})
		if took := time.Since(start); !errors.Is(err, ErrNoAnswer) || took != time.Minute+Timeout+Grace {
			t.Errorf("got %v after %v", err, took)
		}
		close(answer)
		<-released
	})
}

func TestACancelledAttemptCleansUpBeforeTheContextsErrorIsReturned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		cleaned := false
		_, err := Acquire(ctx, math.MaxInt64, func(ctx context.Context) (strategies.Hold, error) {
			<-ctx.Done()
			time.Sleep(Grace / 2)
			cleaned = true
			return strategies.Hold{}, errors.New("a library's own word for it")
		})
		if !errors.Is(err, context.DeadlineExceeded) || !cleaned {
			t.Errorf("got %v; cleaned up: %v", err, cleaned)
		}
	})
}

func TestAReleaseIsBoundedAndRunsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer := make(chan struct{})
		defer close(answer)
		hold := Hold(func() error { <-answer; return nil })
		for _, want := range []error{ErrNoAnswer, strategies.ErrNotHeld} {
			if err := hold.Release(t.Context()); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
	})
}
