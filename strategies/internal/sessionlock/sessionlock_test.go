package sessionlock_test

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/mysqllock"
	"github.com/lockbench/lockbench/strategies/pglock"
)

const patience = time.Minute

// A server says how to see, from outside, the statements that wait on it.
type server struct {
	kind    strategies.Server
	dialect sqlconn.Dialect
	waiters string
	locks   []strategies.Strategy
}

func TestSessionLocks(t *testing.T) {
	for _, server := range []server{
		{
			strategies.MySQL, sqlconn.MySQL, "SELECT COUNT(*) FROM information_schema.processlist WHERE info LIKE '/* lockbench %'",
			[]strategies.Strategy{mysqllock.Row(), mysqllock.GetLock()},
		},
		{strategies.Postgres, sqlconn.Postgres, "SELECT count(*) FROM pg_locks WHERE NOT granted", []strategies.Strategy{pglock.Advisory()}},
	} {
		t.Run(string(server.kind), func(t *testing.T) {
			t.Parallel()
			service, err := servers.NewFleet("lockbench_test", servers.Options{}).Fragile(t.Context(), server.kind, servers.Restart)
			if absent, ok := errors.AsType[servers.NotAtHand](err); ok {
				servertest.Missing(t, string(absent))
			}
			must(t, err)
			t.Cleanup(service.Close)
			for _, strategy := range server.locks {
				for name, check := range checks {
					t.Run(strategy.Name+": "+name, func(t *testing.T) {
						r := rig{T: t, server: server, service: service, strategy: strategy, env: strategies.Env{
							Servers: service.Addresses, Namespace: "lockbench_" + strings.ToLower(rand.Text()), Items: 2, Meter: new(strategies.Meter),
						}}
						if strategy.Prepare != nil {
							must(t, strategy.Prepare(t.Context(), r.env))
						}
						check(r)
					})
				}
			}
		})
	}
}

var checks = map[string]func(rig){
	"the holder's session is lent to nobody else": func(r rig) {
		locker := r.open(1)
		hold := r.take(locker, 0)
		r.refused(locker, 20*time.Millisecond)
		if warnings := locker.(strategies.Warner).Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], "--pool") {
			r.Errorf("a buyer who never got a connection left the warnings %q", warnings)
		}
		if _, waited := r.env.Meter.Totals(); waited < 20*time.Millisecond {
			r.Errorf("the meter saw %v of waiting for the pool", waited)
		}
		must(r.T, hold.Release(r.Context()))
	},
	"a release reaches the holder's session while others use the pool": func(r rig) {
		locker, rival := r.open(4), r.open(1)
		for range 8 {
			hold := r.take(locker, 0)
			r.refused(locker, 0)
			must(r.T, hold.Release(r.Context()))
			must(r.T, r.take(rival, 0).Release(r.Context()))
		}
	},
	"a second release does not free the session's next holder": func(r rig) {
		locker := r.open(1)
		first := r.take(locker, 0)
		must(r.T, first.Release(r.Context()))
		r.take(locker, 0)
		if err := first.Release(r.Context()); !errors.Is(err, strategies.ErrNotHeld) {
			r.Errorf("the second release returned %v", err)
		}
		r.refused(r.open(1), 0)
	},
	"an uncontended hold costs two commands and has no lease": func(r rig) {
		locker := r.open(1)
		must(r.T, r.take(locker, 0).Release(r.Context()))
		if sent, _ := r.env.Meter.Totals(); sent != 2 || locker.(strategies.Leaser).Lease() != 0 {
			r.Errorf("%d commands, a lease of %v", sent, locker.(strategies.Leaser).Lease())
		}
	},
	"the server itself ends a wait of under a second": func(r rig) {
		r.take(r.open(1), 0)
		waiter := r.open(1)
		// Try, wait and tidy up: an eviction would take more. A stall can cause
		// one, or use the wait up early, so one clean round is enough.
		for round := 0; ; round++ {
			before, _ := r.env.Meter.Totals()
			start := time.Now()
			r.refused(waiter, 50*time.Millisecond)
			took := time.Since(start)
			if after, _ := r.env.Meter.Totals(); after-before == 3 && took >= 45*time.Millisecond && took < 900*time.Millisecond {
				break
			} else if round == 10 {
				r.Fatalf("a wait of 50ms took %v and %d commands", took, after-before)
			}
		}
		r.awaitWaiters(0)
	},
	"cancelled waiters leave the server while the lock is still held": func(r rig) {
		hold, waiter := r.take(r.open(1), 0), r.open(3)
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		errs := make(chan error, 3)
		for range cap(errs) {
			go func() {
				_, err := waiter.Acquire(ctx, r.request(time.Hour))
				errs <- err
			}()
		}
		r.awaitWaiters(3)
		cancel()
		for range cap(errs) {
			if err := <-errs; !errors.Is(err, context.Canceled) {
				r.Errorf("a cancelled waiter returned %v", err)
			}
		}
		r.awaitWaiters(0)
		must(r.T, hold.Release(r.Context()))
		r.take(waiter, patience)
	},
	"waiters for a connection are served in the order they came": func(r rig) {
		locker := r.open(1)
		hold := r.take(locker, 0)
		served := make(chan int, 12)
		for i := range cap(served) {
			queued := make(chan struct{})
			req := r.request(patience)
			req.OnWait = func() { close(queued) }
			go func() {
				hold, err := locker.Acquire(r.Context(), req)
				served <- i
				if err == nil {
					_ = hold.Release(r.Context())
				}
			}()
			<-queued
		}
		must(r.T, hold.Release(r.Context()))
		for i := range cap(served) {
			if next := <-served; next != i {
				r.Errorf("waiter %d was served in place %d", next, i)
			}
		}
	},
	"closing frees what is held": func(r rig) {
		locker := r.open(1)
		r.take(locker, 0)
		must(r.T, locker.(io.Closer).Close())
		r.take(r.open(1), patience)
	},
	"after a restart a rival's first try succeeds, and the holder learns it at release": func(r rig) {
		hold, rival := r.take(r.open(1), 0), r.open(3)
		_, err := r.service.Break(r.Context())
		must(r.T, err)
		r.take(rival, 0)
		if err := hold.Release(r.Context()); !errors.Is(err, strategies.ErrNotHeld) {
			r.Errorf("the release returned %v", err)
		}
		r.refused(rival, 0)
	},
}

type rig struct {
	*testing.T
	server
	service  *servers.Service
	strategy strategies.Strategy
	env      strategies.Env
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r rig) open(pool int) strategies.Locker {
	r.Helper()
	r.env.Pool, r.env.Contenders = pool, 100
	locker, err := r.strategy.Open(r.Context(), r.env)
	must(r.T, err)
	r.Cleanup(func() { _ = locker.(io.Closer).Close() })
	return locker
}

func (r rig) request(wait time.Duration) strategies.Request {
	return strategies.Request{Key: r.env.Key(0), Owner: rand.Text(), Wait: wait}
}

func (r rig) take(locker strategies.Locker, wait time.Duration) strategies.Hold {
	r.Helper()
	hold, err := locker.Acquire(r.Context(), r.request(wait))
	must(r.T, err)
	return hold
}

func (r rig) refused(locker strategies.Locker, wait time.Duration) {
	r.Helper()
	if _, err := locker.Acquire(r.Context(), r.request(wait)); !errors.Is(err, strategies.ErrNotAcquired) {
		r.Fatalf("asking for a held lock returned %v", err)
	}
}

func (r rig) awaitWaiters(want int) {
	r.Helper()
	pool, err := r.dialect.Open(r.Context(), sqlconn.Config{Address: r.env.Servers[0]})
	must(r.T, err)
	defer func() { _ = pool.Close() }()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		var got int
		must(r.T, pool.With(r.Context(), func(s *sqlconn.Session) error { return s.Row(r.Context(), r.waiters).Scan(&got) }))
		if got == want {
			return
		}
		if time.Now().After(deadline) {
			r.Fatalf("%d waiters are on the server, not %d", got, want)
		}
	}
}
