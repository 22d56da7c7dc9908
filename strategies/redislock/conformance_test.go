package redislock_test

import (
	"sync"
	"testing"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/servers/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/locktest"
	"github.com/lockbench/lockbench/strategies/redislock"
)

// goRedisLocks are those on one server and go-redis.
func goRedisLocks() []strategies.Strategy {
	return []strategies.Strategy{
		redislock.SetNXNoTTL(), redislock.SetNX(), redislock.GetThenDel(), redislock.Lua(), redislock.Reentrant(),
		redislock.PubSub(), redislock.Watchdog(), redislock.BSM(), redislock.Fenced(),
	}
}

func allLocks() []strategies.Strategy {
	return append(goRedisLocks(), redislock.Redlock(), redislock.Rueidis())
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
	conform(t, servertest.StartReal, allLocks())
}

func TestEveryLockKeepsTheContractOnTheStandIn(t *testing.T) {
	conform(t, servertest.StartEmbedded, append(goRedisLocks(), redislock.Redlock()))
}
