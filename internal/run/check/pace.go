package check

import (
	"context"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/sys/clock"
)

const (
	pingEvery = 150 * time.Millisecond
	// pingsInALease is how many pings must fit in a lease. A scene has about ten calls to make
	// within half a lease, and a call that goes to the server takes about twice as long as a ping.
	pingsInALease = 40
)

// watchPace notices a machine that never stalls lockbench for long, but runs the lock's processes
// so slowly that leases expire before a scene gets to its point. It pings process 2, which no snare
// aims at, until that is struck. stop notes whether the pings were too slow on average.
func (p *play) watchPace() (stop func()) {
	ctx, cancel := context.WithCancel(p.ctx)
	struck := func() bool {
		return slices.ContainsFunc(p.Strikes(), func(s audit.Strike) bool {
			return s.Effect != audit.Stalled && s.Process != 1
		})
	}
	verdict := make(chan bool)
	go func() {
		var excess, pings time.Duration
		for ctx.Err() == nil && !struck() {
			began := time.Now()
			if p.pair[1].Ping(ctx) != nil || struck() {
				break
			}
			took := time.Since(began)
			excess += took - p.quickestPing(took)
			pings++
			_ = clock.Sleep(ctx, pingEvery) // it only ends early
		}
		verdict <- excess > pings*p.traits.Lease/pingsInALease
	}()
	return func() {
		cancel()
		p.tooSlow = <-verdict || p.tooSlow
	}
}

// quickestPing notes a ping, and returns the time that the adapter needs for one on a machine that keeps up.
func (s *subject) quickestPing(took time.Duration) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.quickest == 0 || took < s.quickest {
		s.quickest = took
	}
	return s.quickest
}
