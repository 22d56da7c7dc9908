//go:build matrix

package e2e

import (
	"testing"
	"time"

	"github.com/lockbench/lockbench/results"
)

func TestASQLFailoverLosesOrdersOnlyIfTheReplicaLags(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"mysql", "postgres"} {
		for lag, want := range map[string]results.Verdict{"500ms": results.Unsafe, "0s": results.Safe} {
			t.Run(store+"+"+lag, func(t *testing.T) {
				t.Parallel()
				expectFailover(t, store, lag, want)
			})
		}
	}
}

func TestTheDatabaseRefusesWhatRedisAdmitsTwice(t *testing.T) {
	t.Parallel()
	needRedis(t)
	const sale = " --store postgres --procs 2 --hold 20ms --rate 150 --stock 150 --during failover@600ms+400ms"
	reserve := outlast(t, "--strategy reserve"+sale, 2*time.Second)[0]
	queue := outlast(t, "--strategy queue"+sale, 3*time.Second)[0]
	expectVerdict(t, reserve, results.Safe)
	expectVerdict(t, queue, results.Unsafe)
	if trial := queue.Trials[0]; *trial.Oversold != 0 || trial.Sold != 150 ||
		*trial.LostOrders < trial.Outcomes.Sold-150 || *trial.LostOrders == 0 {
		t.Errorf("queue told %d buyers sold, stored %d orders, oversold %d and lost %d", trial.Outcomes.Sold,
			trial.Sold, *trial.Oversold, *trial.LostOrders)
	}
}
