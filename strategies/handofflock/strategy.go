package handofflock

import (
	"context"
	"errors"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/strategies"
)

// Strategy describes the lock to lockbench, as "handoff".
func Strategy() strategies.Strategy {
	return strategies.Strategy{
		Name:    "handoff",
		Summary: "a queued, renewed, reentrant and fenced lock that passes straight to the next waiter",
		Explanation: strategies.Explanation{
			Mechanism: "Processes queue in one Redis key, and the first process has the lock. During its turn it " +
				"serves the buyers who were waiting in it when the turn began. They follow one another with no round " +
				"trip to Redis, each with a new fencing token. Then one script moves the process to the back of the " +
				"queue and wakes only the next one. A process keeps its turn or its place by heartbeats, so a dead " +
				"process and all its waiters are gone within one lease.",
			Commands: []string{
				"SUBSCRIBE channel (once for each process)",
				"EVALSHA queue wait: take the lock and a block of tokens, or a place in the queue",
				"EVALSHA queue renew, or wait again: every third of the lease",
				"EVALSHA queue leave, or wait for another turn: grants the next process and PUBLISHes to it",
			},
			Breaks: "A pause or partition longer than the lease, a failover or an empty restart still admits a " +
				"second holder. The data stays right only because the store checks the token, on the read as well as " +
				"the write.",
			Instead: "Use atomic if the whole change fits in one script or statement. Use etcd or zookeeper if the " +
				"lock must survive the loss of a server.",
			Show: "lockbench faults --strategy handoff,watchdog --fault pause,crash",
		},
		Needs:     strategies.Redis,
		Reentrant: true, Renewed: true, Fenced: true,
		Open:        open,
		Connections: func(env strategies.Env) int { return poolSize(env) + 1 },
	}
}

// poolSize is small with few items: each lock has one request in flight at most.
func poolSize(env strategies.Env) int {
	const spare = 1 // takes over from a connection that has timed out
	return min(env.Connections(), max(1, env.Items)+spare)
}

func open(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
	config := redisconn.ForLock(env, 0)
	config.Connections = poolSize(env)
	client, err := redisconn.Open(ctx, config, queueScript)
	if err != nil {
		return nil, err
	}
	locker, err := New(ctx, client, Options{Lease: env.TTL, ChannelPrefix: env.Namespace + ":"})
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return benchLocker{locker}, nil
}

// A benchLocker is a Locker that owns its client, in the contract's shape.
type benchLocker struct{ locker *Locker }

func (b benchLocker) Acquire(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
	hold, err := b.locker.Acquire(ctx, req)
	if err != nil {
		return strategies.Hold{}, err
	}
	return strategies.Hold{
		Release: func(context.Context) error { return hold.Release() },
		Fence:   hold.fence,
		Fenced:  true,
	}, nil
}

func (b benchLocker) Close() error { return errors.Join(b.locker.Close(), b.locker.client.Close()) }
