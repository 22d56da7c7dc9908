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
	{name: "a held lock is refused in every process", run: refusal},
	{name: "contenders hold the lock one at a time", run: exclusion},
	{name: "distinct keys are independent", run: independence},
	{name: "cancelling ends a wait", run: cancelling},
	{name: "cancelled acquires leave the lock free", run: cancellingInFlight},
	{name: "release works after its context has ended", run: lateRelease},
	{name: "the owner can enter again", run: reentry, claimed: func(s strategies.Strategy) bool { return s.Reentrant }},
}

func refusal(b *bench) {
	holder, rival := b.pair(longLease, longLease)
	hold := b.takeFree(holder)
	b.expectRefusal(rival, 0, "while another process held it")
	b.expectRefusal(holder, 0, "while the same process held it")
	b.release(b.ctx, hold)
	b.expectFree(rival, "after its release")
}

func independence(b *bench) {
	holder, rival := b.pair(longLease, longLease)
	hold := b.takeFree(holder)
	for _, locker := range []strategies.Locker{holder, rival} {
		req := b.request(b.patience)
		req.Key = b.env.Key(1)
		b.release(b.ctx, b.take(b.ctx, locker, req, "one key while another was held"))
	}
	b.expectRefusal(rival, 0, "after the release of another key")
	b.release(b.ctx, hold)
}

func waitLimit(b *bench) {
	holder, waiter := b.pair(longLease, b.shortLease)
	lease := b.shortLease
	if !b.config.OneProcess {
		lease = b.leaseOf(waiter)
	}
	hold := b.takeFree(holder)
	for _, wait := range []time.Duration{0, lease * 3 / 2} {
		start := time.Now()
		b.expectRefusal(waiter, wait, "while it was held")
		// Some servers count waits in whole seconds, and none shares our clock.
		if took := time.Since(start); took < wait*9/10 || took > wait+time.Second+b.shortLease {
			b.failf("Acquire with a Wait of %v gave up after %v (the lease is %v)", wait, took, lease)
		}
	}
	b.release(b.ctx, hold)
	b.expectFree(holder, "after a waiter gave up")
}

func holdOutlivesAcquire(b *bench) {
	holder, rival := b.pair(longLease, longLease)
	ctx, cancel := context.WithTimeout(b.ctx, b.shortLease)
	defer cancel()
	hold := b.take(ctx, holder, b.request(b.shortLease), "a free lock")
	cancel()
	time.Sleep(b.shortLease * 3 / 2)
	b.expectRefusal(rival, 0, "once the holder's context and wait had ended")
	b.release(b.ctx, hold)
}

func renewal(b *bench) {
	holder, rival := b.pair(b.shortLease, longLease)
	hold := b.takeFree(holder)
	// Past two leases, a single renewal is not enough.
	b.expectRefusal(rival, b.leaseOf(holder)*9/4, "from a live holder whose lease should have been renewed")
	b.release(b.ctx, hold)
	b.expectFree(rival, "after a renewed hold was released")
}

func cancelling(b *bench) {
	holder, waiter := b.pair(longLease, longLease)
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
	holder, rival := b.pair(longLease, longLease)
	ended, cancel := context.WithCancel(b.ctx)
	cancel()
	b.release(ended, b.takeFree(holder))
	b.expectFree(rival, "after a release whose context had ended")
}

func reentry(b *bench) {
	holder, rival := b.pair(longLease, longLease)
	req := b.request(0)
	outer := b.take(b.ctx, holder, req, "a free lock")
	inner := b.take(b.ctx, holder, req, "a lock by its own holder")
	if inner.Fenced != outer.Fenced || inner.Fence != outer.Fence {
		b.failf("re-entry changed the fence from %d to %d", outer.Fence, inner.Fence)
	}
	b.release(b.ctx, inner)
	b.expectRefusal(rival, 0, "after only the inner hold was released")
	b.release(b.ctx, outer)
	b.expectFree(rival, "after both holds were released")
}

// A witness watches the holds of one key.
type witness struct {
	mu        sync.Mutex
	held      bool
	lastFence int64
}

// hold keeps a lock for a moment and releases it.
func (w *witness) hold(b *bench, hold strategies.Hold) {
	w.mu.Lock()
	overlap, lastFence := w.held, w.lastFence
	w.held, w.lastFence = true, hold.Fence
	w.mu.Unlock()
	switch {
	case overlap:
		b.failf("two owners held the lock at once")
	case b.strategy.Fenced && !hold.Fenced:
		b.failf("the strategy claims to be fenced, but a Hold had no fence")
	case hold.Fenced && (hold.Fence <= lastFence || hold.Fence > strategies.MaxFence):
		b.failf("fence %d followed %d; each must be higher than the last, from 0 to MaxFence", hold.Fence, lastFence)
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

func exclusion(b *bench) {
	w := witness{lastFence: -1}
	b.contend(func(locker strategies.Locker, _ int) {
		w.hold(b, b.take(b.ctx, locker, b.request(b.patience), "a lock that each holder soon releases"))
	})
}

// cancellingInFlight cancels at many moments, so that some fall between a grant
// and its reply.
func cancellingInFlight(b *bench) {
	w := witness{lastFence: -1}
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
