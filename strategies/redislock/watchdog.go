package redislock

import (
	"context"
	_ "embed" // for the script
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/strategies"
)

var (
	//go:embed watchdog_renew.lua
	watchdogRenewSource string
	watchdogRenew       = redis.NewScript(watchdogRenewSource)
)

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
		Open: func(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
			l, err := listen(ctx, env, reentrantAcquire, reentrantRelease, watchdogRenew)
			return watched{notified{l}}, err
		},
	}
}

type watched struct{ notified }

func (w watched) Acquire(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
	hold, err := w.notified.Acquire(ctx, req)
	if err != nil {
		return hold, err
	}
	held, stopRenewing := context.WithCancel(w.subscriber.life)
	go w.renew(req, held.Done())
	return strategies.Hold{Release: func(ctx context.Context) error {
		stopRenewing() // first, so that a release that fails still ends in expiry
		return hold.Release(ctx)
	}}, nil
}

func (w watched) renew(req strategies.Request, released <-chan struct{}) {
	ticks := time.Tick(w.Lease() / 3)
	for {
		select {
		case <-released:
			return
		case <-ticks:
		}
		// After an error the lease may still be running, so the next tick tries again.
		held, err := watchdogRenew.Run(context.Background(), w.client, []string{req.Key}, req.Owner,
			w.Lease().Milliseconds()).Bool()
		if err == nil && !held {
			return
		}
	}
}
