// Package servertest gives tests real, private servers.
package servertest

import (
	"context"
	"errors"
	"io"
	"os"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// Missing skips a test for want of something that is not installed. With
// LOCKBENCH_TEST_NO_SKIP set, as in CI, it fails the test.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("LOCKBENCH_TEST_NO_SKIP") != "" {
		t.Fatalf("missing: %s", what)
	}
	t.Skipf("missing: %s", what)
}

// Start runs a server until the test ends. Redis is the embedded stand-in where
// none is installed; for any other kind the test is then skipped.
func Start(t testing.TB, kind strategies.Server) *servers.Service {
	t.Helper()
	return start(t, kind, servers.Options{})
}

// StartReal is Start without the stand-in.
func StartReal(t testing.TB, kind strategies.Server) *servers.Service {
	t.Helper()
	service := Start(t, kind)
	if service.Info.Origin == results.OriginEmbedded {
		Missing(t, "redis-server")
	}
	return service
}

// StartEmbedded runs the stand-in, as Redis or Redlock.
func StartEmbedded(t testing.TB, kind strategies.Server) *servers.Service {
	t.Helper()
	return start(t, kind, servers.Options{Embedded: true})
}

// StartBreakable runs a server that can undergo the breakages.
func StartBreakable(t testing.TB, kind strategies.Server, breakages ...servers.Breakage) *servers.Service {
	t.Helper()
	service, err := servers.NewFleet("lockbench_test", servers.Options{}).Breakable(t.Context(), kind, breakages...)
	Require(t, err)
	t.Cleanup(service.Close)
	return service
}

func init() { redisconn.Quiet() }

func start(t testing.TB, kind strategies.Server, options servers.Options) *servers.Service {
	t.Helper()
	fleet := servers.NewFleet("lockbench_test", options)
	t.Cleanup(func() {
		if err := fleet.Close(); err != nil {
			t.Error(err)
		}
	})
	service, err := fleet.Get(t.Context(), kind)
	Require(t, err)
	return service
}

// Require ends the test on the error of a server's start: as Missing, if that is the cause.
func Require(t testing.TB, err error) {
	t.Helper()
	if absent, ok := errors.AsType[servers.NotAtHand](err); ok {
		Missing(t, string(absent))
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Nudged makes waiters ask anew every second. The race in rueidislock that leaves
// one asleep (docs/strategies.md) would otherwise fail a test now and then.
func Nudged(lock strategies.Strategy) strategies.Strategy {
	open := lock.Open
	lock.Open = func(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
		locker, err := open(ctx, env)
		if err != nil {
			return nil, err
		}
		return nudger{locker, locker.(io.Closer)}, nil
	}
	return lock
}

type nudger struct {
	strategies.Locker
	io.Closer
}

func (n nudger) Acquire(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
	for left := req.Wait; ; left -= time.Second {
		req.Wait = min(left, time.Second)
		hold, err := n.Locker.Acquire(ctx, req)
		if left <= time.Second || !errors.Is(err, strategies.ErrNotAcquired) {
			return hold, err
		}
	}
}
