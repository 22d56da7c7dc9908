package etcdlock_test

import (
	"testing"

	"github.com/lockbench/lockbench/internal/servers/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/etcdlock"
	"github.com/lockbench/lockbench/strategies/locktest"
)

func TestTheLockKeepsTheContract(t *testing.T) {
	t.Parallel()
	locktest.Run(t, etcdlock.Strategy(), locktest.Config{Servers: servertest.Start(t, strategies.Etcd).Addresses})
}
