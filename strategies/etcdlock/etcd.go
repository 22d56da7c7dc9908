// Package etcdlock is etcd's own mutex, with a session for each contender.
package etcdlock

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/client/v3/concurrency"
	"google.golang.org/grpc"

	"github.com/lockbench/lockbench/internal/conn/bounded"
	"github.com/lockbench/lockbench/internal/conn/etcdconn"
	"github.com/lockbench/lockbench/internal/sys/secret"
	"github.com/lockbench/lockbench/strategies"
)

// Strategy is `etcd`: the Mutex of etcd's concurrency package.
//
// It is not reentrant, though it admits its holder again: the mutex keeps no
// count, so the first release frees the lock.
func Strategy() strategies.Strategy {
	return strategies.Strategy{
		Name:    "etcd",
		Summary: "etcd's own mutex, with a session for each contender",
		Explanation: strategies.Explanation{
			Mechanism: "Each contender writes a key named after its session's lease, and the oldest key holds the " +
				"lock. A waiter watches only the key before its own, so a release wakes one waiter, in order of " +
				"arrival. Keep-alives renew the lease, and the key goes when it ends. Leases are whole seconds, and " +
				"2s at least on a server with default timing. Mutexes on one session share their key and do not " +
				"exclude each other, so every contender has a session of its own, made before the sale. After a " +
				"request with an unknown outcome the lease is revoked; the bare mutex would leave its key to block " +
				"everyone while the session lives.",
			Commands: []string{
				"Txn: put LOCK/LEASE unless it exists, and get the oldest key under LOCK/; hold if it is the own",
				"otherwise Range for the key before, and Watch it until it is deleted; repeat until there is none",
				"Range on the own key, to check that it outlived the wait",
				"release: DeleteRange on the own key",
				"LeaseKeepAlive for each session, at a third of the lease (not counted as a command)",
			},
			Breaks: "A holder that is paused or cut off for longer than the lease loses its key and writes alongside " +
				"the next holder. Re-entry only seems to work: the holder is admitted again, but nothing is counted, " +
				"so the inner unlock frees the lock while the outer code runs on. Every acquire and release is a " +
				"write synced to disk.",
			Instead: "Keep the data in etcd and guard each write with the mutex's IsOwner, or have the store check a " +
				"rising token, as `fenced` and `handoff` do; the key's revision can be that token. Never lock again " +
				"what you hold.",
			Show: "lockbench faults --strategy etcd --fault slow,pause,nested",
		},
		Needs:       strategies.Etcd,
		Renewed:     true,
		Open:        open,
		Connections: func(strategies.Env) int { return 1 },
	}
}

func open(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
	address, err := etcdconn.Parse(env.Servers[0])
	if err != nil {
		return nil, err
	}
	shown := secret.ShownAddress(address.String())
	var traffic counter
	client, err := etcdconn.Open(ctx, address, env.TLSCA,
		grpc.WithChainUnaryInterceptor(traffic.call), grpc.WithChainStreamInterceptor(traffic.stream))
	if err != nil {
		return nil, fmt.Errorf("cannot use etcd at %s: %w", shown, err)
	}
	// These let a call's context learn two things that the mutex does not tell:
	// when it starts to wait, and whether its unlock found the key.
	client.Watcher, client.KV = observedWatcher{client.Watcher}, observedKV{client.KV}
	p := &sessions{client: client, asked: max(1, int64(math.Ceil(env.TTL.Seconds()))), claimed: map[claim]*session{}}
	if err := p.fill(ctx, max(1, env.Contenders)); err != nil {
		_ = p.Close()
		return nil, fmt.Errorf("etcd at %s granted no lease: %w", shown, etcdconn.Explain(err))
	}
	traffic.meter.Store(env.Meter)
	return p, nil
}

func (p *sessions) Acquire(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
	deadline := time.Now().Add(req.Wait)
	req.OnWait = sync.OnceFunc(req.Waiting)
	return bounded.Acquire(ctx, req.Wait, func(ctx context.Context) (strategies.Hold, error) {
		// Sessions expire together, as in a pause, so after one the other idle
		// ones are not worth trying.
		for fresh := false; ; fresh = true {
			s, err := p.take(ctx, claim{req.Key, req.Owner}, fresh)
			if err != nil {
				return strategies.Hold{}, err
			}
			mutex := concurrency.NewMutex(s.Session, req.Key)
			err = lock(ctx, mutex, req, deadline)
			if err == nil {
				return bounded.Hold(func() error { return p.unlock(mutex, s) }), nil
			}
			p.giveBack(s, mutex.Key() == deletedMutex)
			if !errors.Is(err, rpctypes.ErrLeaseNotFound) && !errors.Is(err, concurrency.ErrSessionExpired) {
				return strategies.Hold{}, etcdconn.Explain(err)
			}
		}
	})
}

// lock applies the deadline to the wait alone, so that a free lock is taken
// however short the wait.
func lock(ctx context.Context, mutex *concurrency.Mutex, req strategies.Request, deadline time.Time) error {
	if req.Wait <= 0 {
		err := mutex.TryLock(ctx)
		if errors.Is(err, concurrency.ErrLocked) {
			return strategies.ErrNotAcquired
		}
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	err := mutex.Lock(context.WithValue(ctx, onWatchKey{}, sync.OnceFunc(func() {
		timer := time.AfterFunc(time.Until(deadline), func() { cancel(strategies.ErrNotAcquired) })
		context.AfterFunc(ctx, func() { timer.Stop() })
		req.Waiting()
	})))
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// deletedMutex is the Key of a mutex once the server has confirmed that its key is gone.
const deletedMutex = "\x00"

func (p *sessions) unlock(mutex *concurrency.Mutex, s *session) error {
	ctx, cancel := context.WithTimeout(context.Background(), bounded.Timeout)
	defer cancel()
	var deleted int64
	err := mutex.Unlock(context.WithValue(ctx, deletedKey{}, &deleted))
	p.giveBack(s, err == nil)
	if err == nil && deleted == 0 {
		return strategies.ErrNotHeld
	}
	return err
}
