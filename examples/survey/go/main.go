// Command survey puts Go's lock libraries behind lockbench --exec. The built-in
// strategies wrap them to avoid their pitfalls; here each is used as its manual shows.
package main

import (
	"context"
	"errors"
	"log"
	"math"
	"os"
	"strings"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"
)

func main() {
	switch strings.Join(os.Args[1:], " ") {
	case "redsync":
		serve(false, withRedsync)
	case "redislock":
		serve(false, withRedislock)
	case "rueidislock":
		serve(true, withRueidislock)
	default:
		log.Fatal("give one argument: redsync, redislock or rueidislock")
	}
}

func newClient() *redis.Client {
	options, err := redis.ParseURL(os.Getenv("LOCKBENCH_REDIS"))
	check(err)
	return redis.NewClient(options)
}

func withRedsync(time.Duration) acquire {
	locks := redsync.New(goredis.NewPool(newClient()))
	refused := func(err error) bool {
		_, taken := errors.AsType[*redsync.ErrTaken](err)
		return taken || errors.Is(err, redsync.ErrFailed) || errors.Is(err, redsync.ErrLockAlreadyExpired)
	}
	return func(ctx context.Context, key string, ttl, wait time.Duration) (release, error) {
		mutex := locks.NewMutex(key, redsync.WithExpiry(ttl), redsync.WithTries(math.MaxInt))
		var err error
		if wait > 0 {
			waiting, cancel := context.WithTimeout(ctx, wait)
			defer cancel()
			err = mutex.LockContext(waiting)
		} else {
			err = mutex.TryLockContext(ctx)
		}
		if err != nil {
			return nil, unless(refused(err) || ctx.Err() != nil, err)
		}
		return func() (bool, error) {
			held, err := mutex.Unlock()
			return held, unless(refused(err), err)
		}, nil
	}
}

func withRedislock(time.Duration) acquire {
	locks := redislock.New(newClient())
	return func(ctx context.Context, key string, ttl, wait time.Duration) (release, error) {
		retry := redislock.NoRetry()
		if wait > 0 {
			var cancel func()
			ctx, cancel = context.WithTimeout(ctx, wait)
			defer cancel()
			retry = redislock.LinearBackoff(100 * time.Millisecond)
		}
		lock, err := locks.Obtain(ctx, key, ttl, &redislock.Options{RetryStrategy: retry})
		if err != nil {
			return nil, unless(errors.Is(err, redislock.ErrNotObtained) || ctx.Err() != nil, err)
		}
		return func() (bool, error) {
			err := lock.Release(context.Background())
			return err == nil, unless(errors.Is(err, redislock.ErrLockNotHeld), err)
		}, nil
	}
}

func withRueidislock(ttl time.Duration) acquire {
	option, err := rueidis.ParseURL(os.Getenv("LOCKBENCH_REDIS"))
	check(err)
	locks, err := rueidislock.NewLocker(rueidislock.LockerOption{
		ClientOption: option, KeyValidity: ttl, KeyMajority: 1, NoLoopTracking: true,
		TryNextAfter: ttl / 2, // the timeout of a try; a busy host misses the default, 20 ms
	})
	check(err)
	return func(ctx context.Context, key string, _, wait time.Duration) (release, error) {
		// The context is also the hold's life, so it must not have a deadline.
		ctx, cancel := context.WithCancel(ctx)
		take := locks.TryWithContext
		if wait > 0 {
			take = locks.WithContext
			defer time.AfterFunc(wait, cancel).Stop()
		}
		held, free, err := take(ctx, key)
		if err == nil && ctx.Err() != nil { // the end of the wait has ended the hold too
			free()
			err = ctx.Err()
		}
		if err != nil {
			defer cancel()
			return nil, unless(errors.Is(err, rueidislock.ErrNotLocked) || ctx.Err() != nil, err)
		}
		return func() (bool, error) {
			defer cancel()
			defer free()
			return held.Err() == nil, nil
		}, nil
	}
}

func unless(refused bool, err error) error {
	if refused {
		return nil
	}
	return err
}
