package zklock_test

import (
	"testing"

	"github.com/lockbench/lockbench/internal/servers/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/locktest"
	"github.com/lockbench/lockbench/strategies/zklock"
)

func TestTheLockKeepsTheContract(t *testing.T) {
	t.Parallel()
	locktest.Run(t, zklock.Strategy(), locktest.Config{Servers: servertest.Start(t, strategies.ZooKeeper).Addresses})
}
