//go:build matrix

package e2e

import (
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/results"
)

func TestEveryStrategyInOneTable(t *testing.T) {
	t.Parallel()
	// The longer pause keeps RedLock from collapsing under the race detector.
	for _, r := range sell(t, "--strategy all --clients 120 --retry 20ms..500ms --ttl 3s --repeat "+runs()).Results {
		t.Run(r.Strategy, func(t *testing.T) {
			switch {
			case r.Skipped != "":
				servertest.Missing(t, r.Skipped)
			case r.Strategy == "none" || r.Strategy == "local":
				expectVerdict(t, r, results.Unsafe)
			case r.Strategy == "rueidis" && r.Verdict == results.Stuck:
				t.Log("rueidislock left a waiter asleep; see docs/strategies.md")
			default:
				expectVerdict(t, r, results.Safe)
				if r.Summary.Sold != 100 || r.Summary.Unserved != 0 || r.Summary.CommandsPerAttempt == nil {
					t.Errorf("got %+v", r.Summary)
				}
			}
		})
	}
}

func TestEachSQLStoreIsOversoldOnlyWithoutProtection(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"mysql", "postgres"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			c := prepare(t, "--strategy none,lua,fenced,atomic,optimistic,reserve --clients 60 --stock 20 "+
				"--format json --store "+store).start()
			_ = c.Wait()
			if strings.Contains(c.stderr.String(), "--store "+store+":") &&
				strings.Contains(c.stderr.String(), "install") {
				servertest.Missing(t, c.stderr.String())
			}
			t.Log(&c.stderr)
			all := c.json().Results
			if len(all) != 6 || *all[0].Summary.Oversold == 0 {
				t.Fatalf("%d results; none oversold %d", len(all), *all[0].Summary.Oversold)
			}
			for _, r := range all[1:] {
				expectVerdict(t, r, results.Safe)
				if r.Summary.Sold != 20 {
					t.Errorf("%s sold %d", r.Strategy, r.Summary.Sold)
				}
			}
		})
	}
}
