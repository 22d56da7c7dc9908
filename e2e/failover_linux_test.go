package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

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

// outlast runs a sale with a strike. How long a failover takes depends on the machine, so a
// sale that was too short to tell anything is run again for twice as long.
func outlast(t *testing.T, words string, shortest time.Duration) []results.Result {
	t.Helper()
	inconclusive := func(r results.Result) bool {
		return slices.ContainsFunc(r.Trials, func(t results.Trial) bool { return t.Verdict == results.Inconclusive })
	}
	for length := shortest; ; length *= 2 {
		all := sellOnSQL(t, words, "--duration", length.String()).Results
		if !slices.ContainsFunc(all, inconclusive) || length > 15*time.Second {
			return all
		}
	}
}

func expectFailover(t *testing.T, store, lag string, want results.Verdict) {
	t.Helper()
	shortest := 3 * time.Second
	if want == results.Unsafe {
		shortest = 1200 * time.Millisecond // a lost order shows even if the sale ends before the failover does
	}
	const sale = "--strategy atomic --rate 100 --procs 2 --hold 20ms --during store-failover@1s+"
	r := outlast(t, sale+lag+" --store "+store+" --repeat "+runs(), shortest)[0]
	expectVerdict(t, r, want)
	for _, trial := range r.Trials {
		lost := *trial.LostOrders
		if (lost > 0) != (want == results.Unsafe) || trial.Sold == 0 || trial.Sold+lost < trial.Outcomes.Sold {
			t.Errorf("%d orders were lost, and %d stand", lost, trial.Sold)
		}
		if product := r.Servers[0].Product; trial.Struck[0].Server != product {
			t.Errorf("%s was struck, and the store is %s", trial.Struck[0].Server, product)
		}
	}
}

func TestALagThatAServerCannotHaveIsRefused(t *testing.T) {
	t.Parallel()
	needRedis(t)
	c := prepare(t, "--strategy atomic --duration 2s --during store-failover@1s+0s").exits(2)
	expectText(t, c.stderr.String(), "never waits for its replica", "--store mysql")
}

func TestAFailoverWithNoWriteInItsLagIsNotSafe(t *testing.T) {
	t.Parallel()
	needRedis(t)
	// The first buyers are still at work when the store fails.
	const sale = "--strategy atomic --procs 1 --clients 2 --hold 1s --duration 2s --during store-failover@300ms+100ms"
	trial := sell(t, sale).Results[0].Trials[0]
	if trial.Verdict == results.Safe {
		t.Errorf("safe, though the first sale came long after the strike at %v ms", trial.Struck[0].AtMs)
	}
}
