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
