package redislock_test

import (
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/locktest"
	"github.com/lockbench/lockbench/strategies/redislock"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m,
		// It serves the whole process.
		goleak.IgnoreAnyFunction("github.com/lockbench/lockbench/internal/sys/clock.(*alarm).ring"),
		// After a refused dial it sleeps a second before it sees that its client is closed.
		goleak.IgnoreAnyFunction("github.com/redis/go-redis/v9/internal/pool.(*ConnPool).tryDial"),
	)
}

// goRedisLocks are those on one server and go-redis.
func goRedisLocks() []strategies.Strategy {
	return []strategies.Strategy{
		redislock.SetNXNoTTL(), redislock.SetNX(), redislock.GetThenDel(), redislock.Lua(), redislock.Reentrant(),
		redislock.PubSub(), redislock.Watchdog(), redislock.BSM(), redislock.Fenced(),
	}
}

func allLocks() []strategies.Strategy {
	return append(goRedisLocks(), redislock.Redlock(), redislock.Rueidis(), redislock.Semaphore(), redislock.RWLock())
}

// sideBySide runs a subtest for each lock, all at once: they mostly wait, and
// t.Parallel would run only as many as there are cores.
func sideBySide(t *testing.T, locks []strategies.Strategy, test func(*testing.T, strategies.Strategy)) {
	var running sync.WaitGroup
	for _, lock := range locks {
		running.Go(func() { t.Run(lock.Name, func(t *testing.T) { test(t, lock) }) })
	}
	running.Wait()
}

func conform(t *testing.T, start func(testing.TB, strategies.Server) *servers.Service, locks []strategies.Strategy) {
	addresses := map[strategies.Server][]string{
		strategies.Redis:   start(t, strategies.Redis).Addresses,
		strategies.Redlock: start(t, strategies.Redlock).Addresses,
	}
	sideBySide(t, locks, func(t *testing.T, lock strategies.Strategy) {
		locktest.Run(t, lock, locktest.Config{Servers: addresses[lock.Needs]})
	})
}

func TestEveryLockKeepsTheContractOnRealRedis(t *testing.T) {
	conform(
		t,
		servertest.StartReal,
		append(goRedisLocks(), redislock.Redlock(), redislock.Semaphore(), redislock.RWLock(),
			servertest.Nudged(redislock.Rueidis())),
	)
}

func TestEveryLockKeepsTheContractOnTheStandIn(t *testing.T) {
	conform(t, servertest.StartEmbedded,
		append(goRedisLocks(), redislock.Redlock(), redislock.Semaphore(), redislock.RWLock()))
}

func TestEveryLockExplainsItself(t *testing.T) {
	for _, lock := range allLocks() {
		e := lock.Explanation
		if slices.Contains([]string{lock.Summary, e.Mechanism, e.Breaks, e.Instead}, "") || len(e.Commands) == 0 ||
			!strings.Contains(e.Show, lock.Name) {
			t.Errorf("%s: %+v", lock.Name, e)
		}
	}
}

func TestImportingTheLocksOrTheSuitePullsInNoGRPCAndNoServers(t *testing.T) {
	imports, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".", "../locktest").Output()
	if err != nil || !strings.Contains(string(imports), "go-redis") {
		t.Fatalf("go list: %v\n%s", err, imports)
	}
	for _, unwanted := range []string{"grpc", "internal/servers"} {
		if strings.Contains(string(imports), unwanted) {
			t.Errorf("%s is imported", unwanted)
		}
	}
}
