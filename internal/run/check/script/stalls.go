package script

import (
	"time"

	"github.com/lockbench/lockbench/internal/audit/promise"
)

const (
	heartbeat = 20 * time.Millisecond
	// shortestStall is how late a heartbeat must be to count.
	shortestStall = 30 * time.Millisecond
)

// A stallWatch notices when this process does not get to run. The proxies and the
// clock of the history are in it, and what stalls it is likely to stall the others.
type stallWatch struct {
	quit  chan struct{}
	found chan [][2]time.Time
}

func watchStalls() *stallWatch {
	w := &stallWatch{quit: make(chan struct{}), found: make(chan [][2]time.Time)}
	last := time.Now()
	go func() {
		var stalls [][2]time.Time
		for !isClosed(w.quit) {
			time.Sleep(heartbeat)
			now := time.Now()
			if now.Sub(last) > heartbeat+shortestStall {
				stalls = append(stalls, [2]time.Time{last, now})
			}
			last = now
		}
		w.found <- stalls
	}()
	return w
}

func (w *stallWatch) stop(began time.Time) (faults []promise.Fault) {
	close(w.quit)
	for _, stall := range <-w.found {
		faults = append(faults, promise.Fault{Effect: promise.Stalled, Begin: stall[0].Sub(began), End: stall[1].Sub(began)})
	}
	return faults
}
