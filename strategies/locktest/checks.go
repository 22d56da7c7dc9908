package locktest

import (
	"context"
	"errors"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

// checksOf has the timed checks first, so that the others run while those sleep.
func checksOf(s strategies.Strategy) (checks []check) {
	add := func(name string, kind int, run func(*bench)) { checks = append(checks, check{name, kind, run}) }
	add("a wait lasts until its limit, also beyond the lease", timed, waitLimit)
	add("a hold outlives its context and its wait", timed, holdOutlivesAcquire)
	if s.Renewed {
		add("a hold is renewed beyond its lease", timed, renewal)
	}
	add("a held lock is refused in every process", judged,
		scenes("contention/other-process", "contention/same-process"))
	add("contenders hold the lock one at a time", judged, scenes("handover", "handover/same-process", "queue"))
	add("distinct keys are independent", judged, scenes("second-key/both-awaited"))
	add("cancelling ends a wait", exact, cancelling)
	add("cancelled acquires leave the lock free", exact, cancellingInFlight)
	add("release works after its context has ended", exact, lateRelease)
	if s.Reentrant {
		add("the owner can enter again", judged, scenes("reentry", "reentry/deep"))
	}
	return checks
}

func holdOutlivesAcquire(b *bench) {
	holder, rival := b.pair(longLease, longLease, 2)
	ctx, cancel := context.WithTimeout(b.ctx, b.shortLease)
	defer cancel()
	hold := b.take(ctx, holder, b.request(b.shortLease), "a free lock")
	cancel()
	time.Sleep(b.shortLease * 3 / 2)
	_, err := b.acquire(b.ctx, rival, b.request(0))
	if !errors.Is(err, strategies.ErrNotAcquired) {
		b.failf("a second owner was not refused once the holder's context and wait had ended: Acquire returned %v", err)
	}
	b.release(b.ctx, hold)
}

func cancelling(b *bench) {
	holder, waiter := b.pair(longLease, longLease, 2)
	hold := b.takeFree(holder)
	ctx, cancel := context.WithCancel(b.ctx)
	defer cancel()
	req := b.request(longLease)
	req.OnWait = cancel
	time.AfterFunc(b.shortLease, cancel) // for a lock that never calls Waiting
	_, err := b.acquire(ctx, waiter, req)
	if !errors.Is(err, context.Canceled) {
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

const processes, contenders, rounds = 3, 12, 4

// cancellingInFlight has several contenders in each of several processes cancel at many moments,
// so that some fall between a grant and its reply.
func cancellingInFlight(b *bench) {
	lockers := make([]strategies.Locker, processes)
	if b.OneProcess {
		lockers = lockers[:1]
	}
	for i := range lockers {
		lockers[i] = b.open(longLease, contenders/len(lockers))
	}
	var holders atomic.Int32
	var running sync.WaitGroup
	for i := range contenders {
		running.Go(func() {
			for round := range rounds {
				n := time.Duration(round*contenders + i)
				b.cancelAfter(n*n*2*time.Microsecond, lockers[i%len(lockers)], &holders)
			}
		})
	}
	running.Wait()
	for _, locker := range lockers {
		b.expectFree(locker, "after all contenders had left")
	}
}

// cancelAfter cancels an acquire. If that is granted all the same, it keeps the lock for a moment.
func (b *bench) cancelAfter(delay time.Duration, locker strategies.Locker, holders *atomic.Int32) {
	ctx, cancel := context.WithCancel(b.ctx)
	defer cancel()
	time.AfterFunc(delay, cancel)
	hold, err := b.acquire(ctx, locker, b.request(longLease))
	switch {
	case errors.Is(err, context.Canceled):
	case err != nil:
		b.failf("a cancelled Acquire returned %q, not the context's error", err)
	case holders.Add(1) > 1:
		b.failf("two owners held the lock at once")
	default:
		time.Sleep(time.Millisecond)
		holders.Add(-1)
		b.release(b.ctx, hold)
	}
}

// leakCheck runs last, when whatever a library starts once for the whole process
// is already there.
var leakCheck = check{"no goroutine outlives Close", exact, leaks}

// leaks marks the lock's goroutines with a profiler label, which their children
// inherit. Comparing all goroutines before and after would blame the lock for
// those of parallel tests, and of a server in this process.
func leaks(b *bench) {
	pprof.Do(b.ctx, pprof.Labels("locktest", b.env.Namespace), func(context.Context) {
		cancellingInFlight(b)
		b.closeAll()
	})
	deadline := time.Now().Add(b.patience)
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		left := b.labelledGoroutines()
		if left == "" {
			return
		}
		if time.Now().After(deadline) {
			b.failf("goroutines were still running %v after Close:\n%s", b.patience, left)
		}
		time.Sleep(pause)
	}
}

func (b *bench) labelledGoroutines() (stacks string) {
	var profile strings.Builder
	if err := pprof.Lookup("goroutine").WriteTo(&profile, 1); err != nil {
		b.failf("listing goroutines: %w", err)
	}
	for stack := range strings.SplitSeq(profile.String(), "\n\n") {
		if strings.Contains(stack, b.env.Namespace) {
			stacks += stack + "\n"
		}
	}
	return stacks
}
