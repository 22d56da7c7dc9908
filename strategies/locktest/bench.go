package locktest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

// longLease outlasts every check, so that no expiry hides or causes a failure.
const longLease = 3 * time.Minute

// A bench is one attempt at a check, in a namespace of its own.
type bench struct {
	suite
	shortLease time.Duration
	env        strategies.Env
	// ctx ends with the first failure, which is its cause.
	ctx  context.Context
	stop context.CancelCauseFunc

	lockers []strategies.Locker
}

func (s suite) attempt(c check, shortLease time.Duration) error {
	b := &bench{suite: s, shortLease: shortLease, env: strategies.Env{
		Servers: s.Servers, TLSCA: s.TLSCA, Pipeline: s.Pipeline,
		Namespace: "lockbench_test_" + strings.ToLower(rand.Text()[:10]),
		Items:     2, TTL: longLease, Permits: 3, Pool: 2, Contenders: 2,
		Retry: strategies.Retry{Min: 2 * time.Millisecond, Max: 100 * time.Millisecond},
	}}
	b.ctx, b.stop = context.WithCancelCause(context.Background())
	defer b.stop(nil)
	apart(func() {
		if s.Prepare != nil {
			b.must("Prepare", 0, func() error { return s.Prepare(b.ctx, b.env) })
		}
		b.leaveOnePermit()
		c.run(b)
	})
	apart(b.closeAll)
	return context.Cause(b.ctx)
}

// leaveOnePermit takes all of a semaphore's other permits, so that the checks of a mutex apply to it.
func (b *bench) leaveOnePermit() {
	if b.Permits == nil {
		return
	}
	bystander := b.open(longLease, 2)
	for item := range b.env.Items {
		for range b.Permits(b.env) - 1 {
			b.take(b.ctx, bystander, strategies.Request{Key: b.env.Key(item), Owner: rand.Text()}, "a free permit")
		}
	}
}

// apart runs a part of a check on a goroutine that failf may end.
func apart(part func()) {
	var running sync.WaitGroup
	running.Go(part)
	running.Wait()
}

// failf fails the attempt and ends the calling goroutine, like testing.T's Fatalf.
func (b *bench) failf(format string, args ...any) {
	b.stop(fmt.Errorf(format, args...))
	runtime.Goexit()
}

// call returns the error of a call into the lock, which may take the time allowed
// and the suite's patience, but cannot hang the test.
func (b *bench) call(what string, allowed time.Duration, do func() error) error {
	result := make(chan error, 1)
	go func() { result <- do() }()
	select {
	case err := <-result:
		return err
	case <-time.After(allowed + b.patience):
		b.failf("%s had not returned after %v", what, allowed+b.patience)
		return nil
	}
}

func (b *bench) must(what string, allowed time.Duration, do func() error) {
	if err := b.call(what, allowed, do); err != nil {
		b.failf("%s: %w", what, err)
	}
}

// open returns a Locker that stands in for one process.
func (b *bench) open(lease time.Duration, contenders int) (locker strategies.Locker) {
	env := b.env
	env.TTL = lease
	env.Pool, env.Contenders = contenders, contenders
	env.Meter = new(strategies.Meter)
	ctx, cancel := context.WithCancel(b.ctx)
	defer cancel() // a Locker outlives it
	b.must("Open", 0, func() (err error) {
		locker, err = b.Open(ctx, env)
		return err
	})
	b.lockers = append(b.lockers, locker)
	return locker
}

// pair opens two processes, or one for a lock that knows no more.
func (b *bench) pair(firstLease, secondLease time.Duration, contenders int) (first, second strategies.Locker) {
	first = b.open(firstLease, contenders)
	if b.OneProcess {
		return first, first
	}
	return first, b.open(secondLease, contenders)
}

func (b *bench) closeAll() {
	lockers := b.lockers
	b.lockers = nil
	b.must("Close", 0, func() (err error) {
		for _, locker := range lockers {
			if closer, ok := locker.(io.Closer); ok {
				err = errors.Join(err, closer.Close())
			}
		}
		return err
	})
}

// leaseOf is the lease of a Locker opened with the short one. For a lock that has
// none it is the one asked for, since that serves as well to time a check.
func (b *bench) leaseOf(locker strategies.Locker) time.Duration {
	if leaser, ok := locker.(strategies.Leaser); ok && leaser.Lease() > 0 {
		return leaser.Lease()
	}
	return b.shortLease
}

// request is a new owner's request for the first key.
func (b *bench) request(wait time.Duration) strategies.Request {
	return strategies.Request{Key: b.env.Key(0), Owner: rand.Text(), Wait: wait}
}

func (b *bench) acquire(
	ctx context.Context,
	locker strategies.Locker,
	req strategies.Request,
) (hold strategies.Hold, err error) {
	// Waits beyond the patience are those that something else should end.
	err = b.call(fmt.Sprintf("Acquire with a Wait of %v", req.Wait), min(req.Wait, b.patience), func() (err error) {
		hold, err = locker.Acquire(ctx, req)
		return err
	})
	if err == nil && hold.Release == nil {
		b.failf("Acquire returned neither an error nor a Release")
	}
	return hold, err
}

// take acquires a lock that should be granted. what describes that lock.
func (b *bench) take(
	ctx context.Context,
	locker strategies.Locker,
	req strategies.Request,
	what string,
) strategies.Hold {
	hold, err := b.acquire(ctx, locker, req)
	if err != nil {
		b.failf("Acquire of %s: %w", what, err)
	}
	return hold
}

func (b *bench) takeFree(locker strategies.Locker) strategies.Hold {
	return b.take(b.ctx, locker, b.request(0), "a free lock")
}

func (b *bench) release(ctx context.Context, hold strategies.Hold) {
	b.must("Release", 0, func() error { return hold.Release(ctx) })
}

// expectFree allows for a lock that tidies up in the background, but not for one
// that waits for its lease to end.
func (b *bench) expectFree(locker strategies.Locker, when string) {
	b.release(b.ctx, b.take(b.ctx, locker, b.request(b.patience), "the lock "+when))
}
