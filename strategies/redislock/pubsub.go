package redislock

import (
	"context"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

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
		Open: func(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
			l, err := listen(ctx, env, reentrantAcquire, reentrantRelease)
			return notified{l}, err
		},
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

// notified is a reentrant lock whose waiters listen for releases.
type notified struct{ listening }

func (n notified) Acquire(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
	channel := "redisson_lock__channel:" + tagged(req.Key)
	err := n.acquire(ctx, req, channel, func(ctx context.Context, _ bool) (bool, time.Duration, error) {
		return n.enter(ctx, req)
	})
	if err != nil {
		return strategies.Hold{}, err
	}
	return holdUntil(func(ctx context.Context) (bool, error) { return n.leave(ctx, req.Owner, req.Key, channel) }), nil
}
