package strategies

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/lockbench/lockbench/internal/sys/clock"
)

// Retry is the one policy of every polling strategy: the pause starts at Min
// and doubles up to Max.
type Retry struct {
	Min, Max time.Duration
}

// Pause is the pause after the given number of refusals, counted from 1. It is
// drawn from the upper half of the step, so that waiters drift apart and Max
// stays a true bound.
func (r Retry) Pause(refusals int) time.Duration { return r.pause(refusals, 0) }

func (r Retry) pause(refusals int, seed uint64) time.Duration {
	step := r.Min
	for i := 1; i < refusals && step > 0 && step < r.Max; i++ {
		step *= 2
	}
	step = min(step, max(r.Min, r.Max))
	draw := rand.Uint64()
	if seed != 0 {
		draw = rand.NewPCG(seed, uint64(refusals)*0x9e3779b97f4a7c15).Uint64()
	}
	return step - time.Duration(draw%uint64(step/2+1))
}

// Poll calls try until it reports success or an error, pausing in between. The
// last try comes when req.Wait runs out; after it Poll returns ErrNotAcquired.
func (r Retry) Poll(ctx context.Context, req Request, try func() (bool, error)) error {
	start := time.Now()
	for refusals := 1; ; refusals++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		if ok, err := try(); ok || err != nil {
			return err
		}
		left := req.Wait - time.Since(start)
		if left <= 0 {
			return ErrNotAcquired
		}
		if refusals == 1 {
			req.Waiting()
		}
		if err := clock.Sleep(ctx, min(r.pause(refusals, req.Seed), left)); err != nil {
			return err
		}
	}
}
