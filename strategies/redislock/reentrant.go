package redislock

import (
	"context"
	_ "embed" // for the scripts
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/strategies"
)

var (
	//go:embed reentrant_acquire.lua
	reentrantAcquireSource string
	reentrantAcquire       = redis.NewScript(reentrantAcquireSource)

	//go:embed reentrant_release.lua
	reentrantReleaseSource string
	reentrantRelease       = redis.NewScript(reentrantReleaseSource)
)

// Reentrant is a hash of owner to count, which its holder may enter again.
func Reentrant() strategies.Strategy {
	return strategies.Strategy{
		Name:    "reentrant",
		Summary: "a lock that its owner can acquire again; waiters poll",
		Explanation: strategies.Explanation{
			Mechanism: "The key is a hash that counts how often its owner has entered. The owner may acquire again, " +
				"which restarts the lease, and the lock is free once every entry has been released. The others try " +
				"again after a pause (--retry).",
			Commands: []string{enterStep + "; until it is granted", leaveStep},
			Breaks: outlivedLease + " " + lostWithTheServer +
				" Polling loads the server, and leaves the lock idle while every waiter is in its pause.",
			Instead: "Use pubsub, which wakes a waiter when the lock is released, or watchdog, which also renews the " +
				"lease.",
			Show: "lockbench faults --strategy lua,reentrant --fault nested --trace",
		},
		Needs:     strategies.Redis,
		Polls:     true,
		Reentrant: true,
		Open:      polling(tryReentrant, reentrantAcquire, reentrantRelease),
	}
}

const (
	enterStep = "acquire: EVALSHA of: if key is absent or has owner, HINCRBY key owner 1 and PEXPIRE key ttl, else " +
		"PTTL key"
	leaveStep = "release: EVALSHA of: if key has owner, HINCRBY key owner -1; above 0 PEXPIRE key ttl, at 0 DEL key"
)

func tryReentrant(ctx context.Context, s session, req strategies.Request) (strategies.Hold, error) {
	if granted, _, err := s.enter(ctx, req); !granted {
		return strategies.Hold{}, err
	}
	return holdUntil(func(ctx context.Context) (bool, error) { return s.leave(ctx, req.Owner, req.Key) }), nil
}

// enter tries once. When refused, it tells how long the holder's lease has left,
// which is negative if it has none.
func (s session) enter(ctx context.Context, req strategies.Request) (granted bool, leaseLeft time.Duration, err error) {
	ms, err := reentrantAcquire.Run(ctx, s.client, []string{req.Key}, req.Owner, s.Lease().Milliseconds()).Int64()
	return errors.Is(err, redis.Nil), time.Duration(ms) * time.Millisecond, unlessNil(err)
}

// leave undoes one entry. Its keys are the lock and, optionally, a channel to
// tell when the lock is free.
func (s session) leave(ctx context.Context, owner string, keys ...string) (bool, error) {
	return reentrantRelease.Run(ctx, s.client, keys, owner, s.Lease().Milliseconds()).Bool()
}
