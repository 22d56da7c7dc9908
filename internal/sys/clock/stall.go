package clock

import (
	"sync"
	"time"
)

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
