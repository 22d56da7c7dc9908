package redislock

import (
	"context"
	_ "embed" // for the script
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

	//go:embed watchdog_renew.lua
	watchdogRenewSource string
	watchdogRenew       = redis.NewScript(watchdogRenewSource)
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
	return holdUntil(func(ctx context.Context) (bool, error) {
		return s.run(ctx, reentrantRelease, req.Owner, req.Key).Bool()
	}), nil
}

// enter tries once. When refused, it tells how long the holder's lease has left,
// which is negative if it has none.
func (s session) enter(ctx context.Context, req strategies.Request) (granted bool, leaseLeft time.Duration, err error) {
	ms, err := s.run(ctx, reentrantAcquire, req.Owner, req.Key).Int64()
	return errors.Is(err, redis.Nil), time.Duration(ms) * time.Millisecond, unlessNil(err)
}

// PubSub is [Reentrant] whose waiters sleep until a release is published. It
// shares a lock with Redisson's RLock of the same name.
func PubSub() strategies.Strategy {
	return strategies.Strategy{
		Name:    "pubsub",
		Summary: "a reentrant lock whose release wakes the waiters, like Redisson with a lease time",
		Explanation: strategies.Explanation{
			Mechanism: "This is how Redisson's lock works when it is given a lease time. A buyer who is refused " +
				"subscribes to the lock's channel, tries again in case the release came in between, and then sleeps. " +
				"A process has one subscription for each lock, and each message wakes one of its waiters. An expiry " +
				"publishes nothing, so a waiter also wakes when the holder's lease ends. --retry has no effect, and " +
				"newcomers can overtake waiters.",
			Commands: pubSubSteps(),
			Breaks:   outlivedLease + " " + lostWithTheServer,
			Instead: "Use watchdog to renew the lease while the holder works, or fenced to make a holder whose lease " +
				"has expired harmless.",
			Show: "lockbench --strategy reentrant,pubsub --clients 500",
		},
		Needs:       strategies.Redis,
		Reentrant:   true,
		Connections: poolAndSubscription,
		Open:        listen(acquireNotified, reentrantAcquire, reentrantRelease),
	}
}

func pubSubSteps() []string {
	return []string{
		enterStep,
		"if refused: SUBSCRIBE redisson_lock__channel:{key}, once for all waiters of a process",
		"wait: acquire again once subscribed, after a message, and when the PTTL has passed",
		"UNSUBSCRIBE, when the last waiter of a process leaves",
		leaveStep + " and PUBLISH 0 to the channel",
	}
}

// acquireNotified takes a reentrant lock, and listens for releases while it waits.
func acquireNotified(ctx context.Context, l *listening, req strategies.Request) (strategies.Hold, error) {
	channel := "redisson_lock__channel:" + tagged(req.Key)
	err := l.await(ctx, req, channel, func(ctx context.Context, _ bool) (bool, time.Duration, error) {
		return l.enter(ctx, req)
	})
	if err != nil {
		return strategies.Hold{}, err
	}
	return holdUntil(func(ctx context.Context) (bool, error) {
		// The release that frees the lock tells the channel.
		return l.run(ctx, reentrantRelease, req.Owner, req.Key, channel).Bool()
	}), nil
}

// Watchdog is [PubSub] with a lease that is renewed while its process runs.
func Watchdog() strategies.Strategy {
	return strategies.Strategy{
		Name:    "watchdog",
		Summary: "the pubsub lock with a lease that is renewed, like Redisson without a lease time",
		Explanation: strategies.Explanation{
			Mechanism: "This is how Redisson's lock works when it is given no lease time. It is the pubsub lock, and " +
				"the holder's process renews the lease every third of --ttl until the release. A slow holder " +
				"therefore keeps the lock, and a dead process still loses it. A holder is not told when a renewal " +
				"finds the lock gone.",
			Commands: append(pubSubSteps(), "while held, every ttl/3: EVALSHA of: if key has owner, PEXPIRE key ttl"),
			Breaks: "The lease expires if the holder's process is frozen (pause) or cut off from Redis (partition). " +
				"The holder then writes beside the next one. " +
				lostWithTheServer,
			Instead: "Use fenced or handoff. Their fencing tokens let the store refuse a holder whose lease has " +
				"expired.",
			Show: "lockbench faults --strategy pubsub,watchdog --fault slow,pause",
		},
		Needs:       strategies.Redis,
		Reentrant:   true,
		Renewed:     true,
		Connections: poolAndSubscription,
		Open:        listen(acquireWatched, reentrantAcquire, reentrantRelease, watchdogRenew),
	}
}

func acquireWatched(ctx context.Context, l *listening, req strategies.Request) (strategies.Hold, error) {
	hold, err := acquireNotified(ctx, l, req)
	if err != nil {
		return hold, err
	}
	held, stopRenewing := context.WithCancel(l.subscriber.life)
	go l.renew(req, held.Done())
	return strategies.Hold{Release: func(ctx context.Context) error {
		stopRenewing() // first, so that a release that fails still ends in expiry
		return hold.Release(ctx)
	}}, nil
}

func (s session) renew(req strategies.Request, released <-chan struct{}) {
	ticks := time.Tick(s.Lease() / 3)
	for {
		select {
		case <-released:
			return
		case <-ticks:
		}
		// After an error the lease may still be running, so the next tick tries again.
		held, err := s.run(context.Background(), watchdogRenew, req.Owner, req.Key).Bool()
		if err == nil && !held {
			return
		}
	}
}
