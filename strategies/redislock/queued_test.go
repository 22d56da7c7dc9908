package redislock_test

import (
	"context"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/redislock"
)

// asReaders makes every request of a read-write lock a reader's.
func asReaders(locker strategies.Locker) strategies.Locker {
	return strategies.LockerFunc(func(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
		req.Shared = true
		return locker.Acquire(ctx, req)
	})
}

func expectRefused(t *testing.T, locker strategies.Locker, key string) {
	t.Helper()
	_, err := locker.Acquire(t.Context(), request(key, 0))
	expectError(t, err, strategies.ErrNotAcquired)
}

// Under a lease that never ends, only a message can wake these tests' waiters.
func TestQueuedLocksAdmitInOrderOfArrival(t *testing.T) {
	t.Parallel()
	env := newEnv(servertest.StartReal(t, strategies.Redis).Addresses...)
	env.Permits = 3

	t.Run("each released permit goes to the longest waiter", func(t *testing.T) {
		lock, key := open(t, redislock.Semaphore(), env), newKey()
		holds := []strategies.Hold{take(t, lock, key), take(t, lock, key), take(t, asReaders(lock), key)}
		expectRefused(t, asReaders(lock), key)
		first, second := startSleeper(t, lock, key), startSleeper(t, lock, key)
		for i, next := range []*waiter{first, second} {
			must(t, holds[i+1].Release(t.Context()))
			must(t, next.result(t))
			expectRefused(t, lock, key)
		}
	})

	t.Run("a waiting writer keeps later readers out, and they follow it together", func(t *testing.T) {
		writers, key := open(t, redislock.RWLock(), env), newKey()
		readers := asReaders(writers)
		early := []strategies.Hold{take(t, readers, key), take(t, readers, key)}
		writer := startSleeper(t, writers, key)
		late := []*waiter{startSleeper(t, readers, key), startSleeper(t, readers, key)}
		lastWriter := startSleeper(t, writers, key)
		for _, hold := range early {
			must(t, hold.Release(t.Context()))
		}
		must(t, writer.result(t))
		expectRefused(t, readers, key)
		must(t, writer.hold.Release(t.Context()))
		must(t, late[0].result(t))
		must(t, late[1].result(t))
		must(t, late[1].hold.Release(t.Context()))
		must(t, late[0].hold.Release(t.Context()))
		must(t, lastWriter.result(t))
	})

	t.Run("a cancelled writer lets the readers behind it in", func(t *testing.T) {
		writers, key := open(t, redislock.RWLock(), env), newKey()
		take(t, asReaders(writers), key)
		writer, reader := startSleeper(t, writers, key), startSleeper(t, asReaders(writers), key)
		writer.cancel()
		expectError(t, writer.result(t), context.Canceled)
		must(t, reader.result(t))
	})

	t.Run("a holder that asks again is refused, and keeps its permit", func(t *testing.T) {
		lock := open(t, redislock.Semaphore(), env)
		req := request(newKey(), 20*time.Millisecond)
		hold, err := lock.Acquire(t.Context(), req)
		must(t, err)
		_, err = lock.Acquire(t.Context(), req)
		expectError(t, err, strategies.ErrNotAcquired)
		must(t, hold.Release(t.Context()))
	})

	t.Run("an abandoned permit expires by itself, and its late release frees nothing", func(t *testing.T) {
		short := env
		short.TTL = 50 * time.Millisecond
		lock, key := open(t, redislock.Semaphore(), env), newKey()
		take(t, lock, key)
		take(t, lock, key)
		abandoned := take(t, open(t, redislock.Semaphore(), short), key)
		must(t, startWaiter(t, lock, key).result(t))
		expectError(t, abandoned.Release(t.Context()), strategies.ErrNotHeld)
		expectRefused(t, lock, key)
	})
}
