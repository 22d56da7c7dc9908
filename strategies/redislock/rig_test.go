package redislock_test

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/strategies"
)

const (
	// patience is the limit on what should happen at once.
	patience = 30 * time.Second
	// forever is a lease or a wait that no test sees the end of.
	forever = 5 * time.Minute
)

func newEnv(servers ...string) strategies.Env {
	return strategies.Env{
		Servers: servers, Namespace: "lockbench_test", TTL: forever, Pool: 2, Contenders: 8,
		Retry: strategies.Retry{Min: time.Millisecond, Max: 20 * time.Millisecond}, Meter: new(strategies.Meter),
	}
}

func newKey() string { return "lockbench_test:" + rand.Text() }

func request(key string, wait time.Duration) strategies.Request {
	return strategies.Request{Key: key, Owner: rand.Text(), Wait: wait}
}

// countFromNow returns a function that tells how many commands have been sent since.
func countFromNow(env strategies.Env) (sent func() int64) {
	before, _ := env.Meter.Totals()
	return func() int64 {
		commands, _ := env.Meter.Totals()
		return commands - before
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func expectFailure(t *testing.T, err error) {
	t.Helper()
	if err == nil || errors.Is(err, strategies.ErrNotAcquired) || errors.Is(err, strategies.ErrNotHeld) ||
		errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the server's failure", err)
	}
}

func open(t *testing.T, lock strategies.Strategy, env strategies.Env) strategies.Locker {
	t.Helper()
	locker, err := lock.Open(t.Context(), env)
	must(t, err)
	t.Cleanup(func() { _ = locker.(io.Closer).Close() })
	return locker
}

func inspect(t *testing.T, address string) redis.UniversalClient {
	t.Helper()
	client, err := redisconn.Open(t.Context(), redisconn.Config{Address: address})
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func take(t *testing.T, locker strategies.Locker, key string) strategies.Hold {
	t.Helper()
	hold, err := locker.Acquire(t.Context(), request(key, 0))
	must(t, err)
	return hold
}

func await[T any](t *testing.T, what string, event <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-event:
	case <-time.After(patience):
		t.Fatalf("still waiting for %s", what)
	}
	return value
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// A waiter is an Acquire under way, whose Wait never ends.
type waiter struct {
	cancel  func()
	waiting chan struct{}
	done    chan error
	hold    strategies.Hold
}

func startWaiter(t *testing.T, locker strategies.Locker, key string) *waiter {
	ctx, cancel := context.WithCancel(t.Context())
	w := &waiter{cancel: cancel, waiting: make(chan struct{}), done: make(chan error, 1)}
	req := request(key, forever)
	req.OnWait = func() { close(w.waiting) }
	go func() {
		var err error
		w.hold, err = locker.Acquire(ctx, req)
		w.done <- err
	}()
	return w
}

func startSleeper(t *testing.T, locker strategies.Locker, key string) *waiter {
	t.Helper()
	w := startWaiter(t, locker, key)
	await(t, "the call of Waiting", w.waiting)
	return w
}

func (w *waiter) result(t *testing.T) error {
	t.Helper()
	return await(t, "Acquire to return", w.done)
}

// A relay stands before a server, and can hold back or cut its traffic.
type relay struct {
	url  string
	down atomic.Bool
	trap atomic.Pointer[trap]
}

// A trap catches one chunk of traffic.
type trap struct {
	matches func(fromServer bool, chunk string) bool
	caught  chan struct{}
	// deliver takes whether the chunk goes on. If not, its connection is cut.
	deliver chan bool
}

func anyReply(fromServer bool, _ string) bool { return fromServer }

func (r *relay) catch(matches func(fromServer bool, chunk string) bool) *trap {
	next := &trap{matches, make(chan struct{}), make(chan bool, 1)}
	r.trap.Store(next)
	return next
}

func startRelay(t *testing.T, server string) *relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return startRelayOn(t, listener, server)
}

func startRelayOn(t *testing.T, listener net.Listener, server string) *relay {
	r := &relay{url: "redis://" + listener.Addr().String()}
	var running sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			upstream, err := net.Dial("tcp", strings.TrimPrefix(server, "redis://"))
			if err != nil {
				_ = client.Close()
				continue
			}
			context.AfterFunc(t.Context(), func() { _ = client.Close() })
			running.Go(func() { r.pass(t.Context(), client, upstream, false) })
			running.Go(func() { r.pass(t.Context(), upstream, client, true) })
		}
	})
	return r
}

func (r *relay) pass(ctx context.Context, from, to net.Conn, fromServer bool) {
	defer func() { _, _ = from.Close(), to.Close() }()
	buffer := make([]byte, 8192)
	for {
		n, err := from.Read(buffer)
		if err != nil || r.down.Load() {
			return
		}
		if trap := r.trap.Load(); trap != nil && trap.matches(fromServer, string(buffer[:n])) &&
			r.trap.CompareAndSwap(trap, nil) {
			close(trap.caught)
			select {
			case deliver := <-trap.deliver:
				if !deliver {
					return
				}
			case <-ctx.Done():
				return
			}
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
