package sessionlock_test

import (
	"context"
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
			strategies.MySQL, sqlconn.MySQL,
			"SELECT COUNT(*) FROM information_schema.processlist WHERE info LIKE '/* lockbench %'",
			[]strategies.Strategy{mysqllock.Row(), mysqllock.GetLock()},
		},
		{strategies.Postgres, sqlconn.Postgres, "SELECT count(*) FROM pg_locks WHERE NOT granted",
			[]strategies.Strategy{pglock.Advisory()}},
	} {
		t.Run(string(server.kind), func(t *testing.T) {
			t.Parallel()
			service := servertest.StartBreakable(t, server.kind, servers.Restart)
			for _, strategy := range server.locks {
				for name, check := range checks {
					t.Run(strategy.Name+": "+name, func(t *testing.T) {
						r := servertest.Subject{
							Strategy: strategy,
							Service:  service,
							Queued:   server.countWaiters,
						}.Rig(t)
						r.Env.Meter = new(strategies.Meter)
						check(r)
					})
				}
			}
		})
	}
}

var checks = map[string]func(servertest.Rig){
	"the holder's session is lent to nobody else": func(r servertest.Rig) {
		locker := open(r, 1)
		hold := tryOnce(r, locker)
		r.Refused(locker, 20*time.Millisecond)
		if warnings := locker.(strategies.Warner).Warnings(); len(warnings) != 1 ||
			!strings.Contains(warnings[0], "--pool") {
			r.Errorf("a buyer who never got a connection left the warnings %q", warnings)
		}
		if _, waited := r.Env.Meter.Totals(); waited < 20*time.Millisecond {
			r.Errorf("the meter saw %v of waiting for the pool", waited)
		}
		r.Must(hold.Release(r.Context()))
	},
	"a release reaches the holder's session while others use the pool": func(r servertest.Rig) {
		locker, rival := open(r, 4), open(r, 1)
		for range 8 {
			hold := tryOnce(r, locker)
			r.Refused(locker, 0)
			r.Must(hold.Release(r.Context()))
			r.Must(tryOnce(r, rival).Release(r.Context()))
		}
	},
	"a second release does not free the session's next holder": func(r servertest.Rig) {
		locker := open(r, 1)
		first := tryOnce(r, locker)
		r.Must(first.Release(r.Context()))
		tryOnce(r, locker)
		if err := first.Release(r.Context()); !errors.Is(err, strategies.ErrNotHeld) {
			r.Errorf("the second release returned %v", err)
		}
		r.Refused(open(r, 1), 0)
	},
	"an uncontended hold costs two commands and has no lease": func(r servertest.Rig) {
		locker := open(r, 1)
		r.Must(tryOnce(r, locker).Release(r.Context()))
		if sent, _ := r.Env.Meter.Totals(); sent != 2 || locker.(strategies.Leaser).Lease() != 0 {
			r.Errorf("%d commands, a lease of %v", sent, locker.(strategies.Leaser).Lease())
		}
	},
	"the server itself ends a wait of under a second": func(r servertest.Rig) {
		tryOnce(r, open(r, 1))
		waiter := open(r, 1)
		// Try, wait and tidy up: an eviction would take more. A stall can cause
		// one, or use the wait up early, so one clean round is enough.
		for round := 0; ; round++ {
			before, _ := r.Env.Meter.Totals()
			start := time.Now()
			r.Refused(waiter, 50*time.Millisecond)
			took := time.Since(start)
			if after, _ := r.Env.Meter.Totals(); after-before == 3 && took >= 45*time.Millisecond &&
				took < 900*time.Millisecond {
				break
			} else if round == 10 {
				r.Fatalf("a wait of 50ms took %v and %d commands", took, after-before)
			}
		}
		r.AwaitQueued(0)
	},
	"cancelled waiters leave the server while the lock is still held": func(r servertest.Rig) {
		hold, waiter := tryOnce(r, open(r, 1)), open(r, 3)
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		errs := make(chan error, 3)
		for range cap(errs) {
			go func() {
				_, err := waiter.Acquire(ctx, r.Request(time.Hour))
				errs <- err
			}()
		}
		r.AwaitQueued(3)
		cancel()
		for range cap(errs) {
			if err := <-errs; !errors.Is(err, context.Canceled) {
				r.Errorf("a cancelled waiter returned %v", err)
			}
		}
		r.AwaitQueued(0)
		r.Must(hold.Release(r.Context()))
		r.Take(waiter)
	},
	"waiters for a connection are served in the order they came": func(r servertest.Rig) {
		locker := open(r, 1)
		hold := tryOnce(r, locker)
		served := make(chan int, 12)
		for i := range cap(served) {
			queued := make(chan struct{})
			req := r.Request(servertest.Patience)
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
		r.Must(hold.Release(r.Context()))
		for i := range cap(served) {
			if next := <-served; next != i {
				r.Errorf("waiter %d was served in place %d", next, i)
			}
		}
	},
	"closing frees what is held": func(r servertest.Rig) {
		locker := open(r, 1)
		tryOnce(r, locker)
		r.Must(locker.(io.Closer).Close())
		r.Take(open(r, 1))
	},
	"after a restart a rival's first try succeeds, and the holder learns it at release": func(r servertest.Rig) {
		hold, rival := tryOnce(r, open(r, 1)), open(r, 3)
		_, err := r.Service.Undergo(r.Context(), servers.Restart)
		r.Must(err)
		tryOnce(r, rival)
		if err := hold.Release(r.Context()); !errors.Is(err, strategies.ErrNotHeld) {
			r.Errorf("the release returned %v", err)
		}
		r.Refused(rival, 0)
	},
}

func open(r servertest.Rig, pool int) strategies.Locker {
	r.Helper()
	r.Env.Pool, r.Env.Contenders = pool, 100
	return r.Open(servertest.LongLease)
}

// tryOnce is Take for a lock that must be free already.
func tryOnce(r servertest.Rig, locker strategies.Locker) strategies.Hold {
	r.Helper()
	hold, err := locker.Acquire(r.Context(), r.Request(0))
	r.Must(err)
	return hold
}

func (s server) countWaiters(ctx context.Context, env strategies.Env) (n int, _ error) {
	pool, err := s.dialect.Open(ctx, sqlconn.Config{Address: env.Servers[0]})
	if err != nil {
		return 0, err
	}
	err = pool.With(ctx, func(session *sqlconn.Session) error { return session.Row(ctx, s.waiters).Scan(&n) })
	return n, errors.Join(err, pool.Close())
}
