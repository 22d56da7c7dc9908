package clock

import (
	"context"
	"time"
)

const (
	// PulseEvery is how often a process that wants to notice its stalls reads the clock.
	PulseEvery = 10 * time.Millisecond
	// stallAfter is far more than a scheduler's delay, and far less than a lease.
	stallAfter = 50 * time.Millisecond
)

// A Stall is a time in which a process did not run or a server did not answer.
// From and To are readings of Now.
type Stall struct{ From, To int64 }

// Stalled tells whether something that was due at one reading, and came at another, was stalled.
func Stalled(due, came int64) (Stall, bool) {
	return Stall{due, came}, came-due > int64(stallAfter)
}

// WatchStalls reports each stall of this process until stop has returned.
func WatchStalls(report func(Stall)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	last := Now()
	go func() {
		defer close(stopped)
		for pulses := time.Tick(2 * PulseEvery); ctx.Err() == nil; {
			select {
			case <-pulses:
			case <-ctx.Done():
			}
			stall, stalled := Stalled(last, Now())
			last = stall.To
			if stalled {
				report(stall)
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}
