package redislock

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/strategies"
)

// PubSub is [Reentrant] whose waiters sleep until a release is published. It
// shares a lock with Redisson's RLock of the same name.
func PubSub() strategies.Strategy {
	return strategies.Strategy{
		Name:    "pubsub",
		Summary: "reentrant, woken by a message on release; modelled on Redisson with a lease time",
		Explanation: strategies.Explanation{
			Mechanism: "Redisson's lock when it is given a lease time. A refused buyer subscribes to the lock's channel, tries again " +
				"in case the release came in between, and sleeps. A process has one subscription for each lock, and each message wakes one of its waiters. " +
				"An expiry publishes nothing, so no sleep lasts longer than the holder's lease. --retry plays no part, and newcomers can overtake waiters.",
			Commands: pubSubSteps(),
			Breaks:   outlivedLease + " " + lostWithTheServer,
			Instead:  "watchdog renews the lease while the holder works; fenced makes a stale holder harmless.",
			Show:     "lockbench --strategy reentrant,pubsub --clients 500",
		},
		Needs:       strategies.Redis,
		Reentrant:   true,
		Connections: poolAndSubscription,
		Open: func(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
			lock, err := openNotified(ctx, env)
			if err != nil {
				return nil, err
			}
			return lock, nil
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

func poolAndSubscription(env strategies.Env) int { return env.Connections() + 1 }

func channelOf(key string) string { return "redisson_lock__channel:" + tagged(key) }

// notified is a reentrant lock whose waiters listen for releases.
type notified struct {
	session
	subscriber *subscriber
}

func openNotified(ctx context.Context, env strategies.Env, scripts ...*redis.Script) (*notified, error) {
	s, err := connect(ctx, env, append(scripts, reentrantAcquire, reentrantRelease)...)
	if err != nil {
		return nil, err
	}
	subscriber, err := openSubscriber(ctx, s.client, env.Meter)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return &notified{s, subscriber}, nil
}

func (n *notified) Close() error { return errors.Join(n.subscriber.Close(), n.session.Close()) }

func (n *notified) Acquire(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
	if err := ctx.Err(); err != nil {
		return strategies.Hold{}, err
	}
	deadline := time.Now().Add(req.Wait)
	granted, _, err := n.enter(context.WithoutCancel(ctx), req)
	if !granted && err == nil {
		err = n.wait(ctx, req, deadline)
	}
	if err != nil {
		return strategies.Hold{}, err
	}
	return holdUntil(func(ctx context.Context) (bool, error) {
		return n.leave(ctx, req.Owner, req.Key, channelOf(req.Key))
	}), nil
}

// wait returns nil once the lock is granted.
func (n *notified) wait(ctx context.Context, req strategies.Request, deadline time.Time) error {
	if time.Until(deadline) <= 0 {
		return strategies.ErrNotAcquired
	}
	ctx, cancel := context.WithDeadlineCause(ctx, deadline, errWaitOver)
	defer cancel()

	releases := n.subscriber.join(channelOf(req.Key))
	defer n.subscriber.leave(releases)
	select {
	case <-releases.settled:
		if releases.err != nil {
			return releases.err
		}
	case <-ctx.Done():
		return whyOver(ctx)
	}

	// The first pass sees a release that came before the subscription was live.
	for first, woken := true, false; ; first = false {
		granted, leaseLeft, err := n.enter(context.WithoutCancel(ctx), req)
		if err != nil && woken {
			releases.wakeOne() // or the release would be lost to this process's other waiters
		}
		if granted || err != nil {
			return err
		}
		if ctx.Err() != nil {
			return whyOver(ctx)
		}
		if first {
			req.Waiting()
		}
		var expired <-chan time.Time
		if leaseLeft >= 0 {
			// Redis keeps a key through the last millisecond of its lease.
			expired = time.After(leaseLeft + time.Millisecond)
		}
		select {
		case <-releases.wakeUps:
			woken = true
		case <-expired:
			woken = false
		case <-ctx.Done():
			return whyOver(ctx)
		}
	}
}

// errWaitOver is the cause of a context that ended because Request.Wait ran out.
var errWaitOver = errors.New("the wait is over")

// whyOver is the error of an Acquire whose waiting context has ended.
func whyOver(ctx context.Context) error {
	if errors.Is(context.Cause(ctx), errWaitOver) {
		return strategies.ErrNotAcquired
	}
	return ctx.Err()
}
