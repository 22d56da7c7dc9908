package etcdlock

import (
	"context"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/lockbench/lockbench/internal/conn/etcdconn"
	"github.com/lockbench/lockbench/internal/testutil/queuetest"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/locktest"
)

func TestOnARealServer(t *testing.T) {
	service := servertest.Start(t, strategies.Etcd)
	address, _ := etcdconn.Parse(service.Addresses[0])
	admin, err := etcdconn.Open(t.Context(), address, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = admin.Close() }()
	subject := servertest.Subject{
		Strategy: Strategy(), Service: service, AcquireRequests: 1,
		Queued: func(ctx context.Context, env strategies.Env) (int, error) {
			keys, err := admin.Get(ctx, env.Key(0)+"/", clientv3.WithPrefix())
			if err != nil {
				return 0, err
			}
			return len(keys.Kvs), nil
		},
	}
	subject.Run(t, queuetest.With(map[string]func(servertest.Rig){
		"it keeps the contract": func(r servertest.Rig) {
			locktest.Run(r.T, r.Strategy, locktest.Config{Servers: r.Env.Servers})
		},
		"the lease is what the server granted": grantedLease,
		"two mutexes on one session both succeed, so no two owners share one": func(r servertest.Rig) {
			sharedSession(r, admin)
		},
		"sessions are made before the sale, and replaced once they have ended": func(r servertest.Rig) {
			endedSessions(r, admin)
		},
		"a holder is admitted again, and its inner release frees the lock": uncountedReentry,
	}))
}

func grantedLease(r servertest.Rig) {
	for asked, want := range map[time.Duration]time.Duration{time.Millisecond: 2 * time.Second,
		2500 * time.Millisecond: 3 * time.Second} {
		if got := r.Open(asked).(strategies.Leaser).Lease(); got != want {
			r.Errorf("asked for %v and got %v, want %v", asked, got, want)
		}
	}
}

func sharedSession(r servertest.Rig, admin *clientv3.Client) {
	shared, err := concurrency.NewSession(admin)
	r.Must(err)
	for range 2 {
		r.Must(concurrency.NewMutex(shared, r.Env.Key(0)).TryLock(r.Context()))
	}
	r.Must(shared.Close())

	// It was told of one contender, and meets two.
	locker := r.Open(servertest.LongLease)
	r.Take(locker)
	_, err = locker.Acquire(r.Context(), r.Request(0))
	r.Expect(err, strategies.ErrNotAcquired)
}

func endedSessions(r servertest.Rig, admin *clientv3.Client) {
	r.Env.Contenders = 3
	opened := r.Open(servertest.LongLease)
	idle := opened.(*sessions).idle
	if len(idle) != r.Env.Contenders {
		r.Fatalf("%d sessions await %d contenders", len(idle), r.Env.Contenders)
	}
	for _, s := range idle {
		_, err := admin.Revoke(r.Context(), s.Lease())
		r.Must(err)
	}
	for range len(idle) + 1 {
		hold, err := opened.Acquire(r.Context(), r.Request(0))
		r.Must(err)
		r.Must(hold.Release(r.Context()))
	}
}

func uncountedReentry(r servertest.Rig) {
	if r.Strategy.Reentrant {
		r.Error("it claims to be reentrant")
	}
	locker, req := r.Open(servertest.LongLease), r.Request(0)
	outer, err := locker.Acquire(r.Context(), req)
	r.Must(err)
	inner, err := locker.Acquire(r.Context(), req)
	r.Must(err)
	r.Must(inner.Release(r.Context()))

	// The outer hold keeps its session, or its release would delete the rival's key.
	rival := r.Take(locker)
	r.Expect(outer.Release(r.Context()), strategies.ErrNotHeld)
	r.Must(rival.Release(r.Context()))
}
