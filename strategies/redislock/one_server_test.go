package redislock_test

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/redislock"
)

func startRedis(t *testing.T) string { return servertest.Start(t, strategies.Redis).Addresses[0] }

func TestAnAcquireWhoseReplyIsLostIsNeitherResentNorUndone(t *testing.T) {
	server := startRedis(t)
	sideBySide(t, goRedisLocks(), func(t *testing.T, lock strategies.Strategy) {
		relay, key := startRelay(t, server), newKey()
		env := newEnv(relay.url)
		locker := open(t, lock, env)
		sent := countFromNow(env)
		relay.catch(anyReply).deliver <- false

		// Sent again, it would be refused by its own lock and wait, or count twice and succeed.
		expectFailure(t, startWaiter(t, locker, key).result(t))
		if commands, keys := sent(), inspect(t, server).Exists(t.Context(), key).Val(); commands != 1 || keys != 1 {
			t.Errorf("%d commands left %d keys, want 1 and 1", commands, keys)
		}
	})
}

func TestAReleaseWhoseReplyIsLostIsNotResent(t *testing.T) {
	server := startRedis(t)
	sideBySide(t, goRedisLocks(), func(t *testing.T, lock strategies.Strategy) {
		relay := startRelay(t, server)
		hold := take(t, open(t, lock, newEnv(relay.url)), newKey())
		relay.catch(anyReply).deliver <- false
		expectFailure(t, hold.Release(t.Context()))
	})
}

func TestAGrantThatArrivesAfterCancellingIsStillHandedOver(t *testing.T) {
	server := servertest.StartReal(t, strategies.Redis).Addresses[0]
	sideBySide(t, append(goRedisLocks(), redislock.Rueidis()), func(t *testing.T, lock strategies.Strategy) {
		relay, key := startRelay(t, server), newKey()
		locker := open(t, lock, newEnv(relay.url))
		grant := relay.catch(func(fromServer bool, chunk string) bool { return fromServer && chunk != "+PONG\r\n" })
		w := startWaiter(t, locker, key)
		await(t, "the grant", grant.caught)
		w.cancel()
		grant.deliver <- true
		must(t, w.result(t))
		must(t, w.hold.Release(t.Context()))
		must(t, take(t, locker, key).Release(t.Context()))
	})
}

func TestEveryLockSaysWhenItWaits(t *testing.T) {
	addresses := servertest.StartReal(t, strategies.Redlock).Addresses
	sideBySide(t, allLocks(), func(t *testing.T, lock strategies.Strategy) {
		locker, key := open(t, lock, newEnv(addresses...)), newKey()
		take(t, locker, key)
		w := startSleeper(t, locker, key)
		w.cancel()
		expectError(t, w.result(t), context.Canceled)
	})
}

func TestAnUncontendedHoldSendsOnlyItsOwnCommands(t *testing.T) {
	addresses := servertest.StartReal(t, strategies.Redlock).Addresses
	// One at a time, on a server without scripts: a script not loaded by Open costs a command more.
	for _, lock := range allLocks() {
		t.Run(lock.Name, func(t *testing.T) {
			must(t, inspect(t, addresses[0]).ScriptFlush(t.Context()).Err())
			env := newEnv(addresses...)
			locker := open(t, lock, env)
			sent := countFromNow(env)
			must(t, take(t, locker, newKey()).Release(t.Context()))
			want, unusual := map[string]int64{"get-then-del": 3, "redlock": 10}[lock.Name]
			if !unusual {
				want = 2
			}
			if got := sent(); got != want {
				t.Errorf("sent %d commands, want %d", got, want)
			}
		})
	}
}

func TestOnlyABlindDeleteReleasesTheNextHoldersLock(t *testing.T) {
	server := startRedis(t)
	sideBySide(t, goRedisLocks(), func(t *testing.T, lock strategies.Strategy) {
		locker, key := open(t, lock, newEnv(server)), newKey()
		stale := take(t, locker, key)
		must(t, inspect(t, server).Del(t.Context(), key).Err())
		next := take(t, locker, key)
		wantStale, wantNext := strategies.ErrNotHeld, error(nil)
		if lock.Name == "setnx" || lock.Name == "setnx-nottl" {
			wantStale, wantNext = wantNext, wantStale
		}
		expectError(t, stale.Release(t.Context()), wantStale)
		expectError(t, next.Release(t.Context()), wantNext)
	})
}

func TestAWaiterGetsTheLockWhenAnUnrenewedLeaseEnds(t *testing.T) {
	server := startRedis(t)
	sideBySide(t, goRedisLocks(), func(t *testing.T, lock strategies.Strategy) {
		env, key := newEnv(server), newKey()
		env.TTL = 100 * time.Millisecond
		holder := open(t, lock, env)
		if holder.(strategies.Leaser).Lease() == 0 {
			take(t, holder, key)
			if left := inspect(t, server).PTTL(t.Context(), key).Val(); left != -1 {
				t.Errorf("a lock without a lease expires in %v", left)
			}
			return
		}
		take(t, holder, key)
		if lock.Renewed {
			must(t, holder.(io.Closer).Close())
		}
		must(t, startWaiter(t, open(t, lock, newEnv(server)), key).result(t))
	})
}

func TestALeaseIsRoundedUpToWholeMilliseconds(t *testing.T) {
	env := newEnv(startRedis(t))
	for asked, want := range map[time.Duration]time.Duration{time.Microsecond: time.Millisecond,
		1500 * time.Microsecond: 2 * time.Millisecond, time.Second: time.Second} {
		env.TTL = asked
		locker := open(t, redislock.Lua(), env)
		take(t, locker, newKey())
		if got := locker.(strategies.Leaser).Lease(); got != want {
			t.Errorf("asked for %v, got %v, want %v", asked, got, want)
		}
	}
}
