package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/results"
)

// sellOnSQL is sell for a sale whose SQL server may not be installed.
func sellOnSQL(t *testing.T, words string, more ...string) *results.Run {
	t.Helper()
	c := prepare(t, words+" --format json", more...)
	if err := c.Run(); strings.Contains(c.stderr.String(), "server is installed") {
		servertest.Missing(t, c.stderr.String())
	} else if err != nil {
		t.Fatalf("%v: %s", err, &c.stderr)
	}
	if left, _ := os.ReadDir(c.temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	return c.json()
}

func expectFailover(t *testing.T, store, lag string, want results.Verdict) {
	t.Helper()
	r := sellOnSQL(t, "--strategy atomic --rate 100 --procs 2 --hold 20ms --duration 7s --store "+store+" --during store-failover@700ms+"+lag+" --repeat "+runs()).Results[0]
	expectVerdict(t, r, want)
	for _, trial := range r.Trials {
		if lost := *trial.LostOrders; (lost > 0) != (want == results.Unsafe) || lost > trial.Sold {
			t.Errorf("%d orders were lost, and %d stand", lost, trial.Sold)
		}
		if product := r.Servers[0].Product; trial.Struck[0].Server != product {
			t.Errorf("%s was struck, and the store is %s", trial.Struck[0].Server, product)
		}
	}
}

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
	run := sellOnSQL(t, "--strategy reserve,queue --store postgres --procs 2 --hold 20ms --rate 150 --stock 150 --duration 3s --during failover@600ms+400ms")
	reserve, queue := run.Results[0], run.Results[1]
	expectVerdict(t, reserve, results.Safe)
	expectVerdict(t, queue, results.Unsafe)
	if trial := queue.Trials[0]; *trial.Oversold != 0 || trial.Sold != 150 || *trial.LostOrders < trial.Outcomes.Sold-150 || *trial.LostOrders == 0 {
		t.Errorf("queue told %d buyers sold, stored %d orders, oversold %d and lost %d", trial.Outcomes.Sold, trial.Sold, *trial.Oversold, *trial.LostOrders)
	}
}

func TestALagThatAServerCannotHaveIsRefused(t *testing.T) {
	t.Parallel()
	needRedis(t)
	c := prepare(t, "--strategy atomic --duration 2s --during store-failover@1s+0s").exits(2)
	expectText(t, c.stderr.String(), "never waits for its replica", "--store mysql")
}
