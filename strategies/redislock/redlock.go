package redislock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/go-redsync/redsync/v4"
	redsyncredis "github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn"
	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/strategies"
)

// Redlock is the library github.com/go-redsync/redsync on independent servers.
func Redlock() strategies.Strategy {
	return strategies.Strategy{
		Name:    "redlock",
		Summary: "the RedLock algorithm (redsync) on five independent Redis servers",
		Explanation: strategies.Explanation{
			Mechanism: "The Go library redsync asks every server at once, and holds the lock if a majority grants it " +
				"before the lease is used up. Otherwise it releases what it got, and tries again after a pause " +
				"(--retry). The lock survives the loss of a minority of the servers.",
			Commands: []string{
				"acquire: SET key token NX with the ttl, to every server",
				"without a majority: the release script, to every server; then acquire again",
				"release: EVALSHA of: if GET key is token, DEL key; to every server",
			},
			Breaks: outlivedLease + " A server that comes back empty can complete a second majority (restart). A " +
				"holder cannot enter its own lock (nested). Buyers that retry faster than the servers answer split " +
				"the votes, and nobody wins.",
			Instead: "Use fenced if a holder whose lease has expired must do no harm. Use zookeeper or etcd if the " +
				"lock must survive a server's restart.",
			Show: "lockbench faults --strategy redlock --fault failover,restart,pause",
		},
		Needs: strategies.Redlock,
		Polls: true,
		Open:  rehearsed(openRedlock),
	}
}

type redlock struct {
	clients []redis.UniversalClient
	mutexes *redsync.Redsync
	options []redsync.Option
	env     strategies.Env
	splitVotes
}

func openRedlock(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
	lock := &redlock{env: env, splitVotes: splitVotes{wonInVain: map[string]map[int]bool{}}}
	pools := make([]redsyncredis.Pool, len(env.Servers))
	for node := range pools {
		client, err := redisconn.Open(ctx, redisconn.ForLock(env, node))
		if err != nil {
			return nil, errors.Join(err, lock.Close())
		}
		lock.clients = append(lock.clients, client)
		pools[node] = voter{goredis.NewPool(client), node}
	}
	lock.mutexes = redsync.New(pools...)
	// The library gives the servers a twentieth of the lease to answer, which under
	// a short lease is less than a busy host needs to run the client.
	lease := lock.Lease()
	timeout := max(lease/20, min(lease/3, time.Second))
	lock.options = []redsync.Option{
		redsync.WithExpiry(lease),
		redsync.WithTimeoutFactor(float64(timeout) / float64(lease)),
	}
	return lock, nil
}

func (r *redlock) Lease() time.Duration { return wholeMilliseconds(r.env.TTL) }

func (r *redlock) Close() (err error) {
	for _, client := range r.clients {
		err = errors.Join(err, client.Close())
	}
	return err
}

// minority is the most servers that a majority can do without.
func (r *redlock) minority() int { return (len(r.clients) - 1) / 2 }

func (r *redlock) Acquire(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
	mutex := r.mutexes.NewMutex(req.Key, r.options...)
	var unanswered error
	err := r.env.Retry.Poll(ctx, req, func() (bool, error) {
		votes := make(ballot, len(r.clients))
		if mutex.TryLockContext(context.WithValue(context.WithoutCancel(ctx), ballotKey{}, votes)) == nil {
			r.won(req.Key)
			return true, nil
		}
		r.lost(req.Key, votes, r.minority())
		unanswered = nil
		late, failed, cause := votes.missing()
		if late+failed > r.minority() {
			unanswered = fmt.Errorf("no majority of the %d servers answered: %w", len(r.clients), cause)
		}
		// A late vote is a lost vote in RedLock, and the library would try again.
		if failed > r.minority() {
			return false, unanswered
		}
		return false, nil
	})
	if errors.Is(err, strategies.ErrNotAcquired) && unanswered != nil {
		err = unanswered
	}
	if err != nil {
		return strategies.Hold{}, err
	}
	return holdUntil(func(ctx context.Context) (bool, error) {
		released, err := mutex.UnlockContext(ctx)
		if released || denials(err) > r.minority() {
			return released, nil
		}
		return false, err
	}), nil
}

// denials counts, in the error of an unlock, the servers that did not have the lock.
func denials(err error) (n int) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			n += denials(part)
		}
		return n
	}
	if taken, ok := errors.AsType[*redsync.ErrTaken](err); ok {
		return len(taken.Nodes)
	}
	if conn.Is[*redsync.RedisError](err) {
		return 0
	}
	return 1
}

// A ballot has each server's answer to one try. The library's error does not say
// which servers granted it.
type ballot []vote

type vote struct {
	granted bool
	err     error
}

// ballotKey finds a try's ballot in its context.
type ballotKey struct{}

// missing counts the servers that answered too late, and those that failed.
func (b ballot) missing() (late, failed int, cause error) {
	for _, vote := range b {
		switch {
		case errors.Is(vote.err, context.DeadlineExceeded), errors.Is(vote.err, os.ErrDeadlineExceeded):
			late++
		case vote.err != nil:
			failed++
		default:
			continue
		}
		cause = vote.err
	}
	return late, failed, cause
}

// A voter is one server's pool, which fills in its part of each ballot.
type voter struct {
	redsyncredis.Pool
	node int
}

func (v voter) Get(ctx context.Context) (redsyncredis.Conn, error) {
	conn, err := v.Pool.Get(ctx)
	if votes, ok := ctx.Value(ballotKey{}).(ballot); ok && err == nil {
		conn = votingConn{conn, &votes[v.node]}
	}
	return conn, err
}

type votingConn struct {
	redsyncredis.Conn
	vote *vote
}

func (c votingConn) SetNX(name, value string, expiry time.Duration) (bool, error) {
	c.vote.granted, c.vote.err = c.Conn.SetNX(name, value, expiry)
	return c.vote.granted, c.vote.err
}

// splitVotes notices when tries fail against each other and not against a holder.
//
// Winning a few servers proves nothing: a holder with three of five leaves two to
// be won again and again. A split is counted only when failed tries have, between
// them, won so many servers that nobody can have kept a majority meanwhile.
type splitVotes struct {
	mu           sync.Mutex
	wonInVain    map[string]map[int]bool // a set of servers for each key
	splits, wins int
}

// Splits dominate when they outnumber wins by this margin. It is small because a
// collapse is slow: one split can take a second. A healthy sale has far more wins.
const splitMargin = 3

func (s *splitVotes) won(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wins++
	delete(s.wonInVain, key)
}

func (s *splitVotes) lost(key string, votes ballot, minority int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for node, vote := range votes {
		if !vote.granted {
			continue
		}
		if s.wonInVain[key] == nil {
			s.wonInVain[key] = map[int]bool{}
		}
		s.wonInVain[key][node] = true
	}
	if len(s.wonInVain[key]) > minority {
		s.splits++
		delete(s.wonInVain, key)
	}
}

func (s *splitVotes) Warnings() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.splits < s.wins+splitMargin {
		return nil
	}
	return []string{
		"RedLock's tries ended in split votes more often than in a lock: buyers retry faster than the servers " +
			"answer, so each wins a few servers and nobody a majority. Use a longer --retry, such as 50ms..2s, or " +
			"fewer --clients.",
	}
}
