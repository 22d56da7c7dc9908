// Package handofflock is a fair, renewed, reentrant and fenced lock on Redis.
//
// Processes queue in Redis. When a process reaches the head it gets a turn, in
// which the lock passes among the callers that were waiting in it, with no round
// trip. docs/strategies.md states the guarantees and their limits.
package handofflock

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/strategies"
)

// ErrClosed is what Acquire returns once its Locker is closed.
var ErrClosed = errors.New("handoff: the locker is closed")

const (
	defaultLease = 10 * time.Second
	minLease     = 10 * time.Millisecond
)

// Options configure a [Locker]. The zero value is ready for use.
type Options struct {
	// Lease is how long a dead or frozen process can block a lock. The default
	// is 10 s and the minimum 10 ms.
	Lease time.Duration
	// ChannelPrefix starts the name of the channel on which the Locker hears of
	// its turns. It has no white space. The default is "lockbench:handoff:".
	ChannelPrefix string
}

// A Locker takes any number of locks for any number of goroutines. A process
// needs one: the lock passes without a round trip only within a Locker.
type Locker struct {
	client  redis.UniversalClient
	lease   time.Duration
	channel string
	epoch   time.Time

	stopListening context.CancelFunc
	background    sync.WaitGroup

	mu           sync.Mutex // also guards every line, turn and Hold
	lines        map[string]*line
	lastTicket   int64
	highestFence int64
	closed       bool
}

// New subscribes on a connection of its own and returns a Locker, which
// outlives ctx. The client stays the caller's, to be closed after the Locker.
//
// Set the client's ContextTimeoutEnabled, or a lost reply costs its whole
// ReadTimeout. It may retry commands: the lock's are safe to repeat.
func New(ctx context.Context, client redis.UniversalClient, options Options) (*Locker, error) {
	l := &Locker{
		client:  client,
		lease:   cmp.Or(options.Lease, defaultLease),
		channel: cmp.Or(options.ChannelPrefix, "lockbench:handoff:") + rand.Text()[:16],
		epoch:   time.Now(),
		lines:   map[string]*line{},
	}
	if l.lease < minLease {
		return nil, fmt.Errorf("handoff: a lease of %v is too short to renew; give at least %v", l.lease, minLease)
	}
	if strings.ContainsFunc(l.channel, unicode.IsSpace) {
		return nil, fmt.Errorf("handoff: the channel prefix %q has white space; leave it out", options.ChannelPrefix)
	}
	subscription, err := l.subscribe(ctx)
	if err != nil {
		return nil, fmt.Errorf("handoff: cannot subscribe to %s: %w", l.channel, err)
	}
	listening, stop := context.WithCancel(context.WithoutCancel(ctx))
	l.stopListening = stop
	l.background.Go(func() { l.listen(listening, subscription) })
	return l, nil
}

// Acquire takes the lock that is kept in the Redis key req.Key. It returns
// [strategies.ErrNotAcquired] when req.Wait runs out, and the context's error
// when ctx ends first. However short req.Wait is, a free lock is granted.
//
// The Owner of a current hold from this Locker enters again at once. An empty
// Owner never does.
func (l *Locker) Acquire(ctx context.Context, req strategies.Request) (*Hold, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	l.mu.Lock()
	if l.closed {
		l.mu.Unlock()
		return nil, ErrClosed
	}
	hold, w, err := l.lineOf(req.Key).enter(req)
	l.mu.Unlock()
	if w == nil {
		return hold, err
	}
	return w.await(ctx, req)
}

// Close turns all waiters away and leaves their queues. Locks still held are
// reported lost and left to expire, since their holders may be at work.
func (l *Locker) Close() error {
	l.mu.Lock()
	l.closed = true
	for _, line := range l.lines {
		line.close()
	}
	l.mu.Unlock()
	l.stopListening()
	l.background.Wait()
	return nil
}

func (l *Locker) lineOf(key string) *line {
	found := l.lines[key]
	if found == nil {
		found = &line{Locker: l, key: key, ticket: l.newTicket()}
		l.lines[key] = found
	}
	return found
}

func (l *Locker) newTicket() int64 {
	l.lastTicket++
	return l.lastTicket
}

// now reads the monotonic clock. Every time in this package is such a reading.
func (l *Locker) now() time.Duration { return time.Since(l.epoch) }

// heartbeat is the time between renewals, of a turn or of a place in the queue.
func (l *Locker) heartbeat() time.Duration { return l.lease / 3 }

// expiry is when to stop trusting a lease that was asked for at stamp. The
// server counts from later, but its clock may run faster.
func (l *Locker) expiry(stamp time.Duration) time.Duration { return stamp + l.lease - l.lease/50 }

// worthStarting tells whether a lease has room for a new holder and a renewal.
func (l *Locker) worthStarting(expiry time.Duration) bool { return expiry-l.now() > l.heartbeat() }
