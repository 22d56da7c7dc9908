package redislock

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	redsyncredis "github.com/go-redsync/redsync/v4/redis"
)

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
