package servertest

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/strategies"
)

const (
	// LongLease outlasts every test, so that no expiry can clear an orphan away.
	LongLease = 10 * time.Minute
	// Patience is the limit on what should happen at once.
	Patience = time.Minute
)

// A Subject is a lock and its server.
type Subject struct {
	Strategy strategies.Strategy
	Service  *servers.Service
	// Queued counts the contenders for the first item that the server shows.
	Queued func(ctx context.Context, env strategies.Env) (int, error)
	// AcquireRequests is how many requests take a free lock. Release takes one.
	AcquireRequests int
}

// A Rig is one test's lock, in a namespace of its own.
type Rig struct {
	*testing.T
	Subject
	Env strategies.Env
}

// Run runs a test beside its siblings. They mostly wait, so unlike t.Parallel
// this does not stop at one for each processor.
func (s Subject) Run(t *testing.T, tests map[string]func(Rig)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(s.Rig(t)) }) })
	}
	running.Wait()
}

// Rig prepares the lock in a new namespace.
func (s Subject) Rig(t *testing.T) Rig {
	r := Rig{t, s, strategies.Env{
		Servers: s.Service.Addresses, Namespace: "lockbench_test_" + strings.ToLower(rand.Text()),
		Items: 1, Contenders: 1, TTL: LongLease,
	}}
	if s.Strategy.Prepare != nil {
		r.Must(s.Strategy.Prepare(t.Context(), r.Env))
	}
	return r
}

// Must ends the test on an error.
func (r Rig) Must(err error) {
	r.Helper()
	r.Expect(err, nil)
}

// Expect ends the test on any other error than the one wanted.
func (r Rig) Expect(err, want error) {
	r.Helper()
	if !errors.Is(err, want) {
		r.Fatalf("got %v, want %v", err, want)
	}
}

// Open stands in for one process.
func (r Rig) Open(lease time.Duration) strategies.Locker {
	r.Helper()
	r.Env.TTL = lease
	locker, err := r.Strategy.Open(r.Context(), r.Env)
	r.Must(err)
	r.Cleanup(func() { _ = locker.(io.Closer).Close() })
	return locker
}

// OpenBehindProxy is Open for a process whose network can be made to fail.
func (r Rig) OpenBehindProxy(lease time.Duration) (strategies.Locker, *proxy.Proxy) {
	r.Helper()
	set := proxy.Set{Options: proxy.Options{Protocol: r.Service.Kind}}
	r.Cleanup(set.Close)
	var err error
	r.Env.Servers, err = r.Service.Reroute(set.Via)
	r.Must(err)
	return r.Open(lease), set.Proxies[0]
}

// Request is a new owner's request for the lock.
func (r Rig) Request(wait time.Duration) strategies.Request {
	return strategies.Request{Key: r.Env.Key(0), Owner: rand.Text(), Wait: wait}
}

// Take acquires the lock for a new owner.
func (r Rig) Take(locker strategies.Locker) strategies.Hold {
	r.Helper()
	hold, err := locker.Acquire(r.Context(), r.Request(Patience))
	r.Must(err)
	return hold
}

// Refused expects a new owner to ask in vain.
func (r Rig) Refused(locker strategies.Locker, wait time.Duration) {
	r.Helper()
	_, err := locker.Acquire(r.Context(), r.Request(wait))
	r.Expect(err, strategies.ErrNotAcquired)
}

// Queue returns once a new owner waits, and result then waits for what it gets.
func (r Rig) Queue(ctx context.Context, locker strategies.Locker) (result func() (strategies.Hold, error)) {
	r.Helper()
	waiting, finished := make(chan struct{}), make(chan struct{})
	req := r.Request(Patience)
	req.OnWait = func() { close(waiting) }
	result = sync.OnceValues(func() (strategies.Hold, error) {
		defer close(finished)
		return locker.Acquire(ctx, req)
	})
	go result() //nolint:errcheck // each later call waits for this one, and gets its error
	select {
	case <-waiting:
	case <-finished:
		_, err := result()
		r.Fatalf("a request that should wait returned %v", err)
	}
	return result
}

// Finish expects a queued owner to be served, and releases its hold.
func (r Rig) Finish(result func() (strategies.Hold, error)) {
	r.Helper()
	hold, err := result()
	r.Must(err)
	r.Must(hold.Release(r.Context()))
}

// AwaitQueued waits until the server shows n contenders.
func (r Rig) AwaitQueued(n int) {
	r.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(10 * time.Millisecond) {
		queued, err := r.Queued(r.Context(), r.Env)
		r.Must(err)
		if queued == n {
			return
		}
		if time.Now().After(deadline) {
			r.Fatalf("%d are queued, want %d", queued, n)
		}
	}
}
