package sellers

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// Turns is the queue for a pool's connections. That is where buyers wait who need
// no lock, so it is where --wait, a precheck and the end of the sale send them home.
// A nil Turns makes nobody wait.
type Turns struct {
	taken  chan struct{}
	waited atomic.Int64
}

// NewTurns is for a pool of that size, where zero means no limit.
func NewTurns(connections int, meter *strategies.Meter) *Turns {
	if connections == 0 {
		return nil
	}
	t := &Turns{taken: make(chan struct{}, connections)}
	meter.WatchPool(func() time.Duration { return time.Duration(t.waited.Load()) })
	return t
}

// patience is how long one attempt goes on waiting, from its first wait.
type patience struct {
	leave <-chan struct{}
	// wait of zero means one try, and as under a lock that waits for its connection.
	wait  time.Duration
	since time.Time
}

func patienceOf(ctx context.Context, a *workload.Attempt) *patience {
	return &patience{leave: ctx.Done(), wait: a.Wait}
}

func (p *patience) runsOut() <-chan time.Time {
	if p.wait == 0 {
		return nil
	}
	if p.since.IsZero() {
		p.since = time.Now()
	}
	return time.After(p.wait - time.Since(p.since))
}

// take tells whether a turn came in time. If so, pass must follow.
func (t *Turns) take(p *patience) bool {
	if t == nil {
		return true
	}
	select {
	case t.taken <- struct{}{}:
		return true
	default:
	}
	start := time.Now()
	defer func() { t.waited.Add(int64(time.Since(start))) }()
	select {
	case t.taken <- struct{}{}:
		return true
	case <-p.runsOut():
	case <-p.leave:
	}
	return false
}

func (t *Turns) pass() {
	if t != nil {
		<-t.taken
	}
}
