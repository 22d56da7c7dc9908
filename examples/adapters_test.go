//go:build interop

package examples

import (
	"context"
	"errors"
	"io"
	"regexp"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/internal/worker/execlock"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/redislock"
)

func adapter(t *testing.T, name string) strategies.Strategy {
	t.Helper()
	definition, err := execlock.Parse(name + "=" + adapters[name])
	must(t, err)
	return execlock.Strategy(definition, nil)
}

// Its session of 4 s outlasts the two leases of --ttl for which a rival would ask.
func TestKazooIsJudgedByItsOwnLease(t *testing.T) {
	t.Parallel()
	servertest.StartReal(t, strategies.ZooKeeper)
	run, _ := lockbench(t, "faults", "--fault", "partition,crash", "--procs", "2", "--exec",
		"kazoo:zookeeper="+adapters["kazoo"])
	for i, want := range []results.Verdict{results.Unsafe, results.Safe} {
		if got := run.Results[i]; got.Verdict != want || got.LeaseMs != 4000 {
			t.Errorf("%s: %s with a lease of %v ms, want %s", got.Fault, got.Verdict, got.LeaseMs, want)
		}
	}
}

func TestOneCommandComparesTheLibrariesWithBuiltInLocks(t *testing.T) {
	t.Parallel()
	servertest.StartReal(t, strategies.Redis)
	want := map[string]string{"redisson": "safe", "node-redlock": "safe", "redis-py": "safe", "lua": "safe",
		"watchdog": "safe"}
	for _, result := range wantVerdicts(t, want, "--clients", "20", "--stock", "10", "--procs", "2").Results {
		if trial := result.Trials[0]; trial.Sold != 10 || trial.Unserved != 0 {
			t.Errorf("%s sold %d and left %d unserved", result.Strategy, trial.Sold, trial.Unserved)
		}
	}
}

func TestRedissonsSemaphoreAndReadWriteLockAdmitSeveralHolders(t *testing.T) {
	t.Parallel()
	env := strategies.Env{Servers: servertest.StartReal(t, strategies.Redis).Addresses, Namespace: "lockbench_test",
		TTL: time.Hour}
	for name, shared := range map[string]bool{"redisson-semaphore": false, "redisson-read-write": true} {
		opened, err := adapter(t, name).Open(t.Context(), env)
		must(t, err)
		locker := opened.(*execlock.Locker)
		defer locker.Close()
		key := env.Namespace + ":" + name
		for _, owner := range []string{"a", "b", "c"} {
			_, err := locker.Acquire(t.Context(), strategies.Request{Key: key, Owner: owner, Shared: shared})
			must(t, err)
		}
		// Neither the leases nor the wait end within the test, so only the cancel can end this acquire.
		cancel := make(chan struct{})
		time.AfterFunc(200*time.Millisecond, func() { close(cancel) })
		_, err = locker.AcquireOrCancel(t.Context(), strategies.Request{Key: key, Owner: "d", Wait: time.Hour}, cancel)
		if !errors.Is(err, strategies.ErrNotAcquired) {
			t.Errorf("%s: a cancelled wait for a full lock ended with %v", name, err)
		}
	}
}

func TestWatchdogAndRedissonExcludeAndWakeEachOther(t *testing.T) {
	t.Parallel()
	// Neither the lease nor the wait ends within the test, so only a message can wake a waiter.
	env := strategies.Env{
		Servers: servertest.StartReal(t, strategies.Redis).Addresses, Namespace: "lockbench_test", Items: 1,
		TTL: time.Hour, Pool: 2, Contenders: 2,
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	server, err := redisconn.Open(ctx, redisconn.ForLock(env, 0))
	must(t, err)
	defer server.Close()
	var lockers []strategies.Locker
	for _, strategy := range []strategies.Strategy{redislock.Watchdog(), adapter(t, "redisson")} {
		locker, err := strategy.Open(ctx, env)
		must(t, err)
		defer locker.(io.Closer).Close()
		lockers = append(lockers, locker)
	}

	for i, names := range [][2]string{{"watchdog", "Redisson"}, {"Redisson", "watchdog"}} {
		holder, waiter, key := lockers[i], lockers[1-i], env.Key(0)
		hold, err := holder.Acquire(ctx, strategies.Request{Key: key, Owner: "holder"})
		must(t, err)
		_, err = waiter.Acquire(ctx, strategies.Request{Key: key, Owner: "rival"})
		if !errors.Is(err, strategies.ErrNotAcquired) {
			t.Fatalf("%s held the lock, and %s got %v", names[0], names[1], err)
		}

		must(t, server.ConfigResetStat(ctx).Err())
		woken := make(chan error, 1)
		go func() {
			hold, err := waiter.Acquire(ctx, strategies.Request{Key: key, Owner: "waiter", Wait: time.Hour})
			if err == nil {
				err = hold.Release(ctx)
			}
			woken <- err
		}()
		awaitTwoRefusals(ctx, t, server)
		must(t, hold.Release(ctx))
		if err := <-woken; err != nil {
			t.Fatalf("%s's release did not wake %s: %v", names[0], names[1], err)
		}
	}
}

// awaitTwoRefusals returns once a waiter has tried before and after subscribing,
// and so sleeps. A refusal is the only reader of PTTL.
func awaitTwoRefusals(ctx context.Context, t *testing.T, server redis.UniversalClient) {
	t.Helper()
	for ; ; time.Sleep(5 * time.Millisecond) {
		stats, err := server.Info(ctx, "commandstats").Result()
		must(t, err)
		if twoRefusals.MatchString(stats) {
			return
		}
	}
}

var twoRefusals = regexp.MustCompile(`cmdstat_pttl:calls=([2-9]|\d\d)`)
