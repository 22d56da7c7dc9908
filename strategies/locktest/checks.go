package locktest

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

// The timed checks come first, so that the others run while those sleep.
var checks = []check{
	{name: "a wait lasts until its limit, also beyond the lease", run: waitLimit, timed: true},
	{name: "a hold outlives its context and its wait", run: holdOutlivesAcquire, timed: true},
	{name: "a hold is renewed beyond its lease", run: renewal, timed: true, claimed: func(s strategies.Strategy) bool { return s.Renewed }},
	{name: "a held lock is refused in every process", run: scenes("contention/other-process", "contention/same-process"), judged: true},
	{name: "contenders hold the lock one at a time", run: scenes("handover", "handover/same-process", "queue"), judged: true},
	{name: "distinct keys are independent", run: scenes("second-key/both-awaited"), judged: true},
	{name: "cancelling ends a wait", run: cancelling},
	{name: "cancelled acquires leave the lock free", run: cancellingInFlight},
	{name: "release works after its context has ended", run: lateRelease},
	{name: "the owner can enter again", run: scenes("reentry", "reentry/deep"), judged: true, claimed: func(s strategies.Strategy) bool { return s.Reentrant }},
}

func holdOutlivesAcquire(b *bench) {
	holder, rival := b.pair(longLease, longLease, 2)
	ctx, cancel := context.WithTimeout(b.ctx, b.shortLease)
	defer cancel()
	hold := b.take(ctx, holder, b.request(b.shortLease), "a free lock")
	cancel()
	time.Sleep(b.shortLease * 3 / 2)
	b.expectRefusal(rival, 0, "once the holder's context and wait had ended")
	b.release(b.ctx, hold)
}

func cancelling(b *bench) {
	holder, waiter := b.pair(longLease, longLease, 2)
	hold := b.takeFree(holder)
	ctx, cancel := context.WithCancel(b.ctx)
	defer cancel()
	req := b.request(longLease)
	req.OnWait = cancel
	defer time.AfterFunc(b.shortLease, cancel).Stop() // for a lock that never calls Waiting
	if _, err := b.acquire(ctx, waiter, req); !errors.Is(err, context.Canceled) {
		b.failf("a cancelled Acquire of a held lock returned %v, not the context's error", err)
	}
	b.release(b.ctx, hold)
	b.expectFree(holder, "after a waiter was cancelled")
}

func lateRelease(b *bench) {
	holder, rival := b.pair(longLease, longLease, 2)
	ended, cancel := context.WithCancel(b.ctx)
	cancel()
	b.release(ended, b.takeFree(holder))
	b.expectFree(rival, "after a release whose context had ended")
}

// A witness watches the holds of one key.
type witness struct {
	mu   sync.Mutex
	held bool
}

// hold keeps a lock for a moment and releases it.
func (w *witness) hold(b *bench, hold strategies.Hold) {
	w.mu.Lock()
	overlap := w.held
	w.held = true
	w.mu.Unlock()
	if overlap {
		b.failf("two owners held the lock at once")
	}
	time.Sleep(time.Millisecond)
	w.mu.Lock()
	w.held = false
	w.mu.Unlock()
	b.release(b.ctx, hold)
}

const processes, contendersEach, rounds = 3, 4, 4

// contend has several contenders in each of several processes take their turns,
// and then checks that they have left the lock free.
func (b *bench) contend(turn func(locker strategies.Locker, number int)) {
	var lockers []strategies.Locker
	if b.config.OneProcess {
		lockers = append(lockers, b.open(longLease, processes*contendersEach))
	} else {
		for range processes {
			lockers = append(lockers, b.open(longLease, contendersEach))
		}
	}
	var contenders sync.WaitGroup
	for i := range processes * contendersEach {
		contenders.Go(func() {
			for round := 0; round < rounds && b.ctx.Err() == nil; round++ {
				turn(lockers[i%len(lockers)], round*processes*contendersEach+i)
			}
		})
	}
	contenders.Wait()
	for _, locker := range lockers {
		b.expectFree(locker, "after all contenders had left")
	}
}

// cancellingInFlight cancels at many moments, so that some fall between a grant
// and its reply.
func cancellingInFlight(b *bench) {
	var w witness
	b.contend(func(locker strategies.Locker, number int) {
		ctx, cancel := context.WithCancel(b.ctx)
		defer cancel()
		defer time.AfterFunc(time.Duration(number*number)*2*time.Microsecond, cancel).Stop()
		hold, err := b.acquire(ctx, locker, b.request(longLease))
		if err == nil {
			w.hold(b, hold)
		} else if !errors.Is(err, context.Canceled) {
			b.failf("a cancelled Acquire returned %q, not the context's error", err)
		}
	})
}
