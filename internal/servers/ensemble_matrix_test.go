//go:build matrix

package servers

import (
	"testing"

	"github.com/lockbench/lockbench/strategies/etcdlock"
	"github.com/lockbench/lockbench/strategies/zklock"
)

// Three ZooKeepers take long to start, so they are in long_test.go.
func TestALockOutlivesItsServersBreakage(t *testing.T) {
	t.Parallel()
	outlivesBreakages(t, zklock.Strategy(), 1, Restart)
	outlivesBreakages(t, etcdlock.Strategy(), 1, Restart)
	outlivesBreakages(t, etcdlock.Strategy(), 3, Failover, Failover, Restart)
}
