package handofflock

import (
	"context"
	_ "embed" // for the script
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn"
	"github.com/lockbench/lockbench/strategies"
)

//go:embed queue.lua
var queueSource string

var queueScript = redis.NewScript(queueSource)

// What a process wants of a queue.
const (
	wantLeave = "leave" // only to remove its lower tickets
	wantTry   = "try"   // the lock if it is free, and no place in the queue
	wantWait  = "wait"  // the lock, or else to take or keep a place
	wantRenew = "renew" // to keep its turn
)

const (
	// maxFailures is how many requests fail before those who cannot wait are told.
	maxFailures = 3
	minTimeout  = 250 * time.Millisecond
	firstPause  = 5 * time.Millisecond
	maxPause    = time.Second
)

var errLateGrant = errors.New("the grant came with most of its lease gone; use a longer lease")

type request struct {
	want         string
	ticket       int64
	stamp        time.Duration
	highestFence int64
	stale        bool
	leavers      []chan<- error
}

type reply struct {
	// fence is the first token of the caller's turn, or zero.
	fence int64
	// lapse is the time until an entry ahead runs out, of which no message tells.
	lapse time.Duration
	// released tells that a lower ticket still had the lock.
	released bool
}

func (l *line) want() string {
	switch {
	case l.turn != nil:
		return wantRenew
	case l.patient > 0:
		return wantWait
	case l.waiters.Len() > 0:
		return wantTry
	}
	return wantLeave
}

func (l *line) send(now time.Duration) {
	req := request{
		want:         l.want(),
		ticket:       l.ticket,
		stamp:        now,
		highestFence: l.highestFence,
		stale:        l.stale,
		leavers:      l.leavers,
	}
	l.inFlight = true
	l.due = now + l.heartbeat()
	l.sent = req.want != wantLeave
	l.stale, l.leavers = false, nil
	l.background.Go(func() {
		answer, err := l.ask(l.key, req)
		l.mu.Lock()
		defer l.mu.Unlock()
		l.inFlight = false
		if err != nil {
			l.failed(req, err)
		} else {
			l.answered(req, answer)
		}
		l.advance()
	})
}

func (l *Locker) ask(key string, req request) (reply, error) {
	ctx, cancel := context.WithTimeout(context.Background(), max(l.heartbeat(), minTimeout))
	defer cancel()
	values, err := queueScript.Run(ctx, l.client, []string{key}, l.channel, req.ticket, req.want, int64(req.stamp),
		l.lease.Microseconds(), maxTurn, req.highestFence).Int64Slice()
	if err != nil {
		return reply{}, err
	}
	if len(values) != 3 {
		return reply{}, fmt.Errorf("unexpected reply %v", values)
	}
	return reply{fence: values[0], lapse: time.Duration(values[1]) * time.Microsecond, released: values[2] == 1}, nil
}

func (l *line) answered(req request, answer reply) {
	// After a failure, the request that failed may be the one that released.
	if answer.released || l.failures > 0 {
		req.tellLeavers(nil)
	} else {
		req.tellLeavers(strategies.ErrNotHeld)
	}
	l.err = nil
	l.loseIfExpired()
	switch {
	case req.ticket != l.ticket || req.want == wantLeave || l.idle():
	case l.turn != nil && answer.fence == l.turn.firstFence:
		l.turn.expiry = l.expiry(req.stamp)
	case l.turn != nil:
		// An answer to "wait" can be older than the message that began the turn.
		if req.want == wantRenew {
			l.lose()
		}
	case answer.fence > 0:
		if !l.startTurn(answer.fence, req.stamp) {
			l.failed(request{}, errLateGrant)
			return
		}
	case req.want == wantTry:
		l.sent, l.due = false, 0
		l.decide()
	default:
		l.due = min(l.due, l.now()+answer.lapse+time.Millisecond)
		l.decide()
	}
	l.failures = 0
}

func (l *line) failed(req request, err error) {
	l.failures++
	if l.failures == 1 {
		l.failingSince = l.now()
	}
	l.err = fmt.Errorf("handoff: lock %s: %w", l.key, err)
	l.due = l.now() + min(pause(l.failures), l.heartbeat())
	switch {
	case l.closed || isPermanent(err) ||
		conn.Is[redis.Error](err) && l.now()-l.failingSince > l.lease:
		l.dismissAll(l.err)
		req.tellLeavers(l.err)
	case l.failures >= maxFailures:
		l.decide()
		req.tellLeavers(l.err)
	default:
		l.stale = l.stale || req.stale
		l.leavers = append(l.leavers, req.leavers...)
	}
}

func (r request) tellLeavers(err error) {
	for _, leaver := range r.leavers {
		leaver <- err
	}
}

func pause(failures int) time.Duration { return min(firstPause<<min(failures, 10), maxPause) }

// isPermanent tells the errors that waiting does not cure: all that the server
// answers, such as an ACL's refusal inside the script, but those of a passing state.
func isPermanent(err error) bool {
	passing := slices.ContainsFunc(passingStates, func(state string) bool { return redis.HasErrorPrefix(err, state) })
	return errors.Is(err, redis.ErrClosed) || conn.Is[redis.Error](err) && !passing
}

// passingStates are those of a restart, a failover, a resharding or a busy server.
var passingStates = []string{
	"LOADING",
	"READONLY",
	"MASTERDOWN",
	"CLUSTERDOWN",
	"TRYAGAIN",
	"MOVED",
	"ASK",
	"NOREPLICAS",
	"BUSY",
	"max number of clients",
}
