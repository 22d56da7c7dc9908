package redislock

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn"
	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/strategies"
)

// listening is the client of a lock whose waiters sleep until a message wakes them.
type listening struct {
	session
	subscriber *subscriber
	acquire    acquireFunc
}

// An acquireFunc is all that tells one such lock from another.
type acquireFunc func(ctx context.Context, l *listening, req strategies.Request) (strategies.Hold, error)

func poolAndSubscription(env strategies.Env) int { return env.Connections() + 1 }

// listen makes the Open of such a lock.
func listen(acquire acquireFunc, scripts ...*redis.Script) openFunc {
	return func(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
		s, err := connect(ctx, env, scripts...)
		if err != nil {
			return nil, err
		}
		subscriber, err := openSubscriber(ctx, s.client, env.Meter)
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		return &listening{s, subscriber, acquire}, nil
	}
}

func (l *listening) Acquire(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
	return l.acquire(ctx, l, req)
}

func (l *listening) Close() error { return errors.Join(l.subscriber.Close(), l.session.Close()) }

// An askFunc tries once. It is told whether a message would wake its caller. A refusal names
// the time after which to ask again, or a negative one.
type askFunc func(ctx context.Context, subscribed bool) (granted bool, askAgainIn time.Duration, err error)

// await returns nil once it is granted the lock. After a first refusal it asks again
// after each message on the channel, and when the time that the last refusal named has passed.
func (l *listening) await(ctx context.Context, req strategies.Request, channel string, ask askFunc) error {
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

// redialPause keeps a subscriber from spinning while its server is down.
const redialPause = 20 * time.Millisecond

// A subscriber shares one connection among all of a process's waiters.
type subscriber struct {
	conn      *redis.PubSub
	meter     *strategies.Meter
	life      context.Context
	end       context.CancelFunc
	listening sync.WaitGroup

	// sending keeps SUBSCRIBE and UNSUBSCRIBE in the order in which they were
	// decided. It is apart from mu, so that a slow write never stops the reading.
	sending sync.Mutex
	mu      sync.Mutex
	byName  map[string]*subscription
}

// A subscription is one channel, and lasts while it has waiters.
type subscription struct {
	name    string
	waiters int // under subscriber.sending

	// settled is closed when the server has confirmed, or err is set.
	settled  chan struct{}
	settling sync.Once
	err      error
	// wakeUps is a semaphore: a message that finds nobody asleep is kept for the
	// waiter that is just being refused.
	wakeUps chan struct{}
}

func openSubscriber(ctx context.Context, client redis.UniversalClient, meter *strategies.Meter) (*subscriber, error) {
	link := client.Subscribe(ctx)
	err := link.Ping(ctx) // dials
	if err == nil {
		_, err = link.ReceiveTimeout(ctx, redisconn.Timeout)
	}
	if err != nil {
		return nil, errors.Join(err, link.Close())
	}
	s := &subscriber{conn: link, meter: meter, byName: map[string]*subscription{}}
	s.life, s.end = context.WithCancel(context.Background())
	s.listening.Go(s.listen)
	return s, nil
}

func (s *subscriber) Close() error {
	s.end()
	defer s.listening.Wait()
	return s.conn.Close()
}

func (s *subscriber) join(name string) *subscription {
	s.sending.Lock()
	defer s.sending.Unlock()
	sub := s.find(name)
	if sub == nil {
		sub = &subscription{name: name, settled: make(chan struct{}), wakeUps: make(chan struct{}, math.MaxInt32)}
		s.mu.Lock()
		s.byName[name] = sub
		s.mu.Unlock()
		s.meter.Sent(1)
		if err := s.conn.Subscribe(context.Background(), name); err != nil {
			sub.settle(err)
		}
	}
	sub.waiters++
	return sub
}

func (s *subscriber) leave(sub *subscription) {
	s.sending.Lock()
	defer s.sending.Unlock()
	sub.waiters--
	if sub.waiters > 0 {
		return
	}
	s.mu.Lock()
	delete(s.byName, sub.name)
	s.mu.Unlock()
	s.meter.Sent(1)
	// If this fails the connection is gone, and the subscription with it.
	_ = s.conn.Unsubscribe(context.Background(), sub.name)
}

func (s *subscriber) find(name string) *subscription {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byName[name]
}

// listen reads the connection itself, because go-redis's Channel hides a refusal
// to subscribe. After a broken connection go-redis redials and subscribes again.
func (s *subscriber) listen() {
	for {
		received, err := s.conn.Receive(context.Background())
		switch {
		case err == nil:
			s.deliver(received)
		case conn.Is[redis.Error](err):
			s.failUnconfirmed(fmt.Errorf("subscribing to the lock's channel: %w", err))
		case clock.Sleep(s.life, redialPause) != nil:
			return
		}
	}
}

func (s *subscriber) deliver(received any) {
	switch event := received.(type) {
	case *redis.Message:
		if sub := s.find(event.Channel); sub != nil {
			sub.wakeOne()
		}
	case *redis.Subscription:
		// A second confirmation follows a gap, in which a release may have been missed.
		if sub := s.find(event.Channel); sub != nil && event.Kind == "subscribe" && !sub.settle(nil) {
			sub.wakeOne()
		}
	}
}

// failUnconfirmed fails them all: a refusal does not say which channel it is about.
func (s *subscriber) failUnconfirmed(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sub := range s.byName {
		sub.settle(err)
	}
}

// settle reports whether it was the first to do so.
func (s *subscription) settle(err error) (first bool) {
	s.settling.Do(func() {
		s.err = err
		first = true
		close(s.settled)
	})
	return first
}

func (s *subscription) wakeOne() {
	select {
	case s.wakeUps <- struct{}{}:
	default:
	}
}
