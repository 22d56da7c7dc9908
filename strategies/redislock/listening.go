package redislock

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/strategies"
)

// listening is the client of a lock whose waiters sleep until a message wakes them.
type listening struct {
	session
	subscriber *subscriber
}

func poolAndSubscription(env strategies.Env) int { return env.Connections() + 1 }

func listen(ctx context.Context, env strategies.Env, scripts ...*redis.Script) (listening, error) {
	s, err := connect(ctx, env, scripts...)
	if err != nil {
		return listening{}, err
	}
	subscriber, err := openSubscriber(ctx, s.client, env.Meter)
	if err != nil {
		return listening{}, errors.Join(err, s.Close())
	}
	return listening{s, subscriber}, nil
}

func (l listening) Close() error { return errors.Join(l.subscriber.Close(), l.session.Close()) }

// An askFunc tries once. It is told whether a message would wake its caller. A refusal names
// the time after which to ask again, or a negative one.
type askFunc func(ctx context.Context, subscribed bool) (granted bool, askAgainIn time.Duration, err error)

// acquire returns nil once it is granted the lock. After a first refusal it asks again
// after each message on the channel, and when the time that the last refusal named has passed.
func (l listening) acquire(ctx context.Context, req strategies.Request, channel string, ask askFunc) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	deadline := time.Now().Add(req.Wait)
	uncancelled := context.WithoutCancel(ctx)
	if granted, _, err := ask(uncancelled, false); granted || err != nil {
		return err
	}
	if time.Until(deadline) <= 0 {
		return strategies.ErrNotAcquired
	}
	ctx, cancel := context.WithDeadlineCause(ctx, deadline, errWaitOver)
	defer cancel()

	releases := l.subscriber.join(channel)
	defer l.subscriber.leave(releases)
	select {
	case <-releases.settled:
		if releases.err != nil {
			return releases.err
		}
	case <-ctx.Done():
		return whyOver(ctx)
	}

	// The first pass sees a release that came before the subscription was live.
	woken := false
	for first := true; ; first = false {
		granted, askAgainIn, err := ask(uncancelled, true)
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
		if askAgainIn >= 0 {
			// Redis keeps a key through the last millisecond of its lease.
			expired = time.After(askAgainIn + time.Millisecond)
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
