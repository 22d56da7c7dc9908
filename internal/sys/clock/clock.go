// Package clock reads the host's monotonic clock and sleeps precisely.
package clock

import (
	"context"
	"sync"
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

const (
	// PulseEvery is how often a process that wants to notice its stalls reads the clock.
	PulseEvery = 10 * time.Millisecond
	// stallAfter is far more than a scheduler's delay, and far less than a lease.
	stallAfter = 50 * time.Millisecond
)

// Stalled tells whether something that was due at one reading, and came at another, was stalled.
func Stalled(due, came int64) bool { return came-due > int64(stallAfter) }

// WatchStalls reports each stall of this process, as two readings of Now, until stop has returned.
func WatchStalls(report func(from, to int64)) (stop func()) {
	last := Now()
	return Every(2*PulseEvery, func() {
		now := Now()
		if Stalled(last, now) {
			report(last, now)
		}
		last = now
	})
}

// Every does something once in each period, and a last time when it is stopped.
func Every(period time.Duration, do func()) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for ticks := time.Tick(period); ; {
			select {
			case <-ticks:
				do()
			case stopped <- struct{}{}:
				return
			}
		}
	}()
	return sync.OnceFunc(func() {
		<-stopped
		do()
	})
}
