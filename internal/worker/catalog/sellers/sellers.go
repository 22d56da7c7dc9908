// Package sellers has the designs of a sale beyond one lock on the item.
package sellers

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/sqlstore"
)

// A Till is what the sellers without a Locker have in common.
type Till struct {
	Store workload.Store
	Turns *Turns
	Hold  time.Duration
	// Retry is the pause after a conflict.
	Retry strategies.Retry
}

// shop is the store of a design that needs SQL.
func (t Till) shop() *sqlstore.Shop { return t.Store.(*sqlstore.Shop) }

// halt is where a fault strikes a seller that has no Locker.
func halt(a *workload.Attempt) {
	if a.At != nil {
		a.At(workload.AfterRead)
	}
}

func (t Till) work(a *workload.Attempt) {
	halt(a)
	a.Work(t.Hold)
}

// A write is a call that may sell. Nothing ends its context.
type write func(context.Context, workload.Order) (workload.Outcome, error)

// inTurn writes once the buyer has a connection.
func (t Till) inTurn(p *patience, a *workload.Attempt, do write) (workload.Outcome, error) {
	if !t.Turns.take(p) {
		return workload.GaveUp, nil
	}
	defer t.Turns.pass()
	return do(context.Background(), a.Order)
}

// untilNoConflict writes in turn, again and again, for as long as the buyer waits.
func (t Till) untilNoConflict(
	ctx context.Context,
	a *workload.Attempt,
	onWait func(),
	do write,
) (outcome workload.Outcome, err error) {
	patience := patienceOf(ctx, a)
	request := strategies.Request{Wait: a.Wait, Seed: a.Seed, OnWait: onWait}
	left := t.Retry.Poll(ctx, request, func() (bool, error) {
		outcome, err = t.inTurn(patience, a, do)
		return !errors.Is(err, workload.ErrConflict), nil
	})
	if left != nil {
		return workload.GaveUp, nil // an outcome, not a failure
	}
	return workload.AfterWrite(outcome, err)
}

// A ReadingStore is a store with another way to tell whether anything is left.
type ReadingStore struct {
	workload.Store
	Reader func(context.Context, workload.Order) (workload.Reading, error)
}

// Read asks the Reader.
func (s ReadingStore) Read(ctx context.Context, order workload.Order) (workload.Reading, error) {
	return s.Reader(ctx, order)
}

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
