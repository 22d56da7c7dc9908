// Package clock reads the host's monotonic clock and sleeps precisely.
package clock

import (
	"context"
	"time"
	_ "unsafe" // for go:linkname
)

// Now is the host's monotonic clock, in nanoseconds. A time.Time counts from
// the start of its process; this reading compares across processes, and costs
// no system call.
//
//go:linkname Now runtime.nanotime
func Now() int64

// Since is the time that has passed since a reading of Now.
func Since(reading int64) time.Duration { return time.Duration(Now() - reading) }

// Work blocks for d, without spinning and without time.Sleep's floor of about
// a millisecond.
func Work(d time.Duration) {
	if d <= 0 {
		return
	}
	wakeAt(Now() + int64(d))
	time.Sleep(d)
}

// Sleep is Work that ends early with its context.
func Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	if d < coarseEnough {
		wakeAt(Now() + int64(d))
	}
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// SleepUntil sleeps precisely, however far off the reading of Now is.
func SleepUntil(ctx context.Context, reading int64) error {
	for {
		left := time.Duration(reading - Now())
		if left < coarseEnough {
			return Sleep(ctx, left)
		}
		if err := Sleep(ctx, left-coarseEnough/2); err != nil {
			return err
		}
	}
}

// coarseEnough is the pause from which a millisecond's error is under 5%.
const coarseEnough = 20 * time.Millisecond
