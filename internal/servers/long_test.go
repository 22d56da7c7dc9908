//go:build long

package servers

import (
	"testing"

	"github.com/lockbench/lockbench/strategies/zklock"
)

func TestALockOutlivesTheBreakagesOfThreeZooKeepers(t *testing.T) {
	outlivesBreakages(t, zklock.Strategy(), 3, Failover, Failover, Restart)
}
