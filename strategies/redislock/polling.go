// Package redislock has the Redis locks, from a bare SETNX to RedLock.
//
// None of them abandons a command in flight: it might have been granted, and
// nobody would release it. None sends a command again after an error.
package redislock

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/strategies"
)

// A session is one process's connection to a lock's only server.
type session struct {
	client redis.UniversalClient
	env    strategies.Env
}

func connect(ctx context.Context, env strategies.Env, scripts ...*redis.Script) (session, error) {
	client, err := redisconn.Open(ctx, redisconn.ForLock(env, 0), scripts...)
	return session{client, env}, err
}

func (s session) Close() error { return s.client.Close() }

// Lease is the lease as Redis takes it: rounded up to whole milliseconds.
func (s session) Lease() time.Duration { return wholeMilliseconds(s.env.TTL) }

func wholeMilliseconds(d time.Duration) time.Duration {
	return max(time.Millisecond, (d + time.Millisecond - 1).Truncate(time.Millisecond))
}

// run runs a script whose arguments are an owner and the lease.
func (s session) run(ctx context.Context, script *redis.Script, owner string, keys ...string) *redis.Cmd {
	return script.Run(ctx, s.client, keys, owner, s.Lease().Milliseconds())
}

// A tryFunc asks for a lock once. A refusal is a Hold without a Release.
type tryFunc func(ctx context.Context, s session, req strategies.Request) (strategies.Hold, error)

// A poller is a lock that asks again and again.
type poller struct {
	session
	try tryFunc
}

// polling makes the Open of a lock that differs from the others only in one try.
func polling(try tryFunc, scripts ...*redis.Script) openFunc {
	return func(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
		s, err := connect(ctx, env, scripts...)
		return poller{s, try}, err
	}
}

func (p poller) Acquire(ctx context.Context, req strategies.Request) (hold strategies.Hold, err error) {
	uncancelled := context.WithoutCancel(ctx)
	err = p.env.Retry.Poll(ctx, req, func() (bool, error) {
		hold, err = p.try(uncancelled, p.session, req)
		return hold.Release != nil, err
	})
	return hold, err
}

// holdUntil makes a Hold whose release runs even when its context has ended.
// The release says whether the lock was still held.
func holdUntil(release func(ctx context.Context) (bool, error)) strategies.Hold {
	return strategies.Hold{Release: func(ctx context.Context) error {
		held, err := release(context.WithoutCancel(ctx))
		if err == nil && !held {
			return strategies.ErrNotHeld
		}
		return err
	}}
}

// unlessNil drops the error by which go-redis reports a nil reply.
func unlessNil(err error) error {
	if errors.Is(err, redis.Nil) {
		return nil
	}
	return err
}

// tagged is the part of a name that puts it in key's Cluster slot.
func tagged(key string) string {
	if strings.Contains(key, "{") {
		return key
	}
	return "{" + key + "}"
}

// openFunc is the type of a strategy's Open.
type openFunc = func(context.Context, strategies.Env) (strategies.Locker, error)

// rehearsed makes an Open that first takes and releases a lock of its own, on a
// client that is not metered. That is how a library's private scripts get loaded
// before the clock starts.
func rehearsed(open openFunc) openFunc {
	return func(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
		rehearsal := env
		rehearsal.Meter = nil
		rehearsal.Pool = 1
		rehearsal.TTL = 3 * time.Minute
		locker, err := open(ctx, rehearsal)
		if err != nil {
			return nil, err
		}
		owner := rand.Text()
		hold, err := locker.Acquire(ctx, strategies.Request{Key: env.Namespace + ":rehearsal:" + owner, Owner: owner})
		if err == nil {
			err = hold.Release(ctx)
		}
		if err := errors.Join(err, locker.(io.Closer).Close()); err != nil {
			return nil, err
		}
		return open(ctx, env)
	}
}
