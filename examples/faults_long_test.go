//go:build long

package examples

import (
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
)

// The whole matrix takes minutes, so these are the cells that tell the locks apart.
func TestFaultsTellTheLibrariesApart(t *testing.T) {
	t.Parallel()
	servertest.StartReal(t, strategies.Redis)
	for _, c := range []struct {
		fault string
		want  map[string]string
	}{
		{"slow", map[string]string{"redisson": "safe", "watchdog": "safe", "redisson-lease": "unsafe",
			"pubsub": "unsafe", "node-redlock": "unsafe", "redis-py": "unsafe"}},
		{"pause", map[string]string{"redisson": "unsafe", "watchdog": "unsafe", "redisson-fenced": "overlap"}},
		{"nested", map[string]string{"redisson-fair": "safe", "redis-py": "stuck"}},
	} {
		t.Run(c.fault, func(t *testing.T) {
			t.Parallel()
			wantVerdicts(t, c.want, "faults", "--fault", c.fault, "--procs", "2")
		})
	}
}

func TestRedissonsRedLockGetsTheFaultsOfFiveServers(t *testing.T) {
	t.Parallel()
	servertest.StartReal(t, strategies.Redis)
	// Few buyers, since Redisson waits seconds for the dead node in every call.
	wantVerdicts(t, map[string]string{"redisson-redlock": "safe"}, "faults", "--fault", "failover", "--procs", "2",
		"--clients", "2")
	wantVerdicts(t, map[string]string{"redisson-redlock": "unsafe"}, "faults", "--fault", "partition", "--procs", "2")
}
