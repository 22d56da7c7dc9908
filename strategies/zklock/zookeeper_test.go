package zklock

import (
	"context"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/testutil/queuetest"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/locktest"
)

func TestOnARealServer(t *testing.T) {
	service := servertest.Start(t, strategies.ZooKeeper)
	admin, err := connect(t.Context(), strategies.Env{Servers: service.Addresses, TTL: servertest.LongLease})
	if err != nil {
		t.Fatal(err)
	}
	defer admin.Close()
	queueOf := func(env strategies.Env) string { return "/" + env.Namespace + "/" + env.Key(0) }
	subject := servertest.Subject{
		Strategy: Strategy(), Service: service, AcquireRequests: 2,
		Queued: func(_ context.Context, env strategies.Env) (int, error) {
			names, _, err := admin.Children(queueOf(env))
			return len(names), err
		},
	}
	subject.Run(t, queuetest.With(map[string]func(servertest.Rig){
		"it keeps the contract": func(r servertest.Rig) {
			locktest.Run(r.T, r.Strategy, locktest.Config{Servers: r.Env.Servers})
		},
		"the lease is the session timeout that the server granted": func(r servertest.Rig) {
			for asked, want := range map[time.Duration]time.Duration{time.Millisecond: time.Second,
				time.Minute: time.Minute, 1000 * time.Hour: 24 * time.Hour} {
				locker := r.Open(asked)
				if got := locker.(strategies.Leaser).Lease(); got != want {
					r.Errorf("asked for %v and got %v, want %v", asked, got, want)
				}
				r.Must(locker.(io.Closer).Close())
			}
		},
		"a holder that asks again is refused, and keeps its lock": func(r servertest.Rig) {
			locker, req := r.Open(servertest.LongLease), r.Request(0)
			hold, err := locker.Acquire(r.Context(), req)
			r.Must(err)
			_, err = locker.Acquire(r.Context(), req)
			r.Expect(err, strategies.ErrNotAcquired)
			r.Must(hold.Release(r.Context()))
		},
		"a lock that was not prepared is made by its first contender": func(r servertest.Rig) {
			r.Env.Namespace += "_unprepared"
			req := r.Request(0)
			req.Key += "/with a slash"
			_, err := r.Open(servertest.LongLease).Acquire(r.Context(), req)
			r.Must(err)
		},
		"a waiter whose node is gone does not take an empty queue for its turn": func(r servertest.Rig) {
			locker := r.Open(servertest.LongLease)
			hold := r.Take(locker)
			waiter := r.Queue(r.Context(), locker)
			names, _, err := admin.Children(queueOf(r.Env))
			r.Must(err)
			last := slices.IndexFunc(names, func(name string) bool { return number(name) == "0000000001" })
			r.Must(admin.Delete(queueOf(r.Env)+"/"+names[last], -1))
			r.Must(hold.Release(r.Context()))
			r.Finish(waiter) // whose release finds a node only if it queued again
		},
	}))
}

func TestAPlaceGoesByNumberAndCountsATicketsEarliestNode(t *testing.T) {
	names := []string{
		"Z-lock-0000000001",
		"M-lock-0000000007",
		"A-lock-0000000006",
		"M-lock-0000000004",
		"B-lock-0000000003",
		"stray",
	}
	for prefix, want := range map[string][2]string{
		"Z-lock-": {"Z-lock-0000000001", ""},
		"M-lock-": {"M-lock-0000000004", "B-lock-0000000003"},
		"A-lock-": {"A-lock-0000000006", "M-lock-0000000004"},
		"Q-lock-": {"", ""},
	} {
		if own, before := place(names, prefix); [2]string{own, before} != want {
			t.Errorf("%s is %q behind %q, want %q", prefix, own, before, want)
		}
	}
}
