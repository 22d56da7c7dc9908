package handofflock

import (
	"bytes"
	"context"
	"crypto/rand"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
)

const (
	patience = 30 * time.Second
	// longLease outlasts any test, so that neither expiry nor a heartbeat can help.
	longLease  = 10 * time.Minute
	shortLease = 900 * time.Millisecond
)

// A stage is one lock on a server of its own.
type stage struct {
	*testing.T
	address string
	admin   *redis.Client
	key     string
}

func newStage(t *testing.T) *stage {
	t.Parallel()
	s := &stage{
		T:       t,
		address: servertest.StartReal(t, strategies.Redis).Addresses[0],
		key:     "lockbench lock {" + rand.Text(),
	}
	s.admin = s.connect(nil)
	return s
}

func (s *stage) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *stage) connect(dialer func(context.Context, string, string) (net.Conn, error)) *redis.Client {
	target, err := redisconn.Parse(s.address, nil)
	s.must(err)
	options := target.Options
	options.Dialer, options.MaxRetries, options.Protocol = dialer, -1, 2
	client := redis.NewClient(options)
	s.Cleanup(func() { _ = client.Close() })
	return client
}

// An actor stands for a process: a Locker whose network can be made to fail.
type actor struct {
	*Locker
	stage *stage
	// cutOff fails requests unsent, deaf drops messages, and lostReplies is how
	// many more requests run and then fail.
	cutOff, deaf atomic.Bool
	lostReplies  atomic.Int64
	requests     atomic.Int64
}

func (s *stage) actor(lease time.Duration) *actor {
	a := &actor{stage: s}
	client := s.connect(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return lossyConn{conn, &a.deaf}, err
	})
	s.must(queueScript.Load(s.Context(), client).Err())
	client.AddHook(a)
	var err error
	a.Locker, err = New(s.Context(), client, Options{Lease: lease})
	s.must(err)
	s.Cleanup(func() { s.must(a.Close()) })
	return a
}

func (a *actor) DialHook(next redis.DialHook) redis.DialHook { return next }

func (a *actor) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (a *actor) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if !strings.HasPrefix(cmd.Name(), "eval") {
			return next(ctx, cmd)
		}
		if a.cutOff.Load() {
			return os.ErrDeadlineExceeded
		}
		a.requests.Add(1)
		err := next(ctx, cmd)
		if a.lostReplies.Add(-1) >= 0 {
			return os.ErrDeadlineExceeded
		}
		return err
	}
}

type lossyConn struct {
	net.Conn
	deaf *atomic.Bool
}

func (c lossyConn) Read(p []byte) (int, error) {
	for {
		n, err := c.Conn.Read(p)
		if err != nil || !c.deaf.Load() || !bytes.Contains(p[:n], []byte("message")) {
			return n, err
		}
	}
}

func (a *actor) try() (*Hold, error) {
	return a.Acquire(a.stage.Context(), strategies.Request{Key: a.stage.key})
}

func (a *actor) take() *Hold {
	a.stage.Helper()
	hold, err := a.Acquire(a.stage.Context(), strategies.Request{Key: a.stage.key, Wait: patience})
	a.stage.must(err)
	return hold
}

type outcome struct {
	hold *Hold
	err  error
}

// queue returns once a new caller waits.
func (a *actor) queue(ctx context.Context) <-chan outcome {
	a.stage.Helper()
	waiting, ended := make(chan struct{}), make(chan outcome, 1)
	proceed := sync.OnceFunc(func() { close(waiting) })
	go func() {
		defer proceed() // after a stall, a short lease may be over already
		hold, err := a.Acquire(ctx, strategies.Request{Key: a.stage.key, Wait: time.Hour, OnWait: proceed})
		ended <- outcome{hold, err}
	}()
	receive(a.stage, waiting)
	return ended
}

func receive[T any](s *stage, from <-chan T) T {
	s.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		s.Fatal("still waiting after", patience)
		panic("unreachable")
	}
}

func (s *stage) granted(waiter <-chan outcome) *Hold {
	s.Helper()
	got := receive(s, waiter)
	s.must(got.err)
	return got.hold
}

func (s *stage) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatal("never happened:", what)
		}
	}
}

// entries is the length of the queue in Redis, with its head.
func (s *stage) entries() int {
	return len(strings.Fields(s.admin.Get(s.Context(), s.key).Val())) / 5
}

func (a *actor) lineCount() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.lines)
}
