//go:build interop

package examples

import (
	"strings"
	"sync"
	"testing"

	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/results"
)

// No other test runs beside it: on a saturated machine, strikes land late and prove nothing.
func TestStrikesReachTheShopsInstances(t *testing.T) {
	if !process.CanPause {
		t.Skip(process.ErrCannotPause)
	}
	var all sync.WaitGroup // these mostly wait, so more run at once than t.Parallel allows
	for name, c := range map[string]struct {
		shop, during string
		want         results.Verdict
		evidence     string
	}{
		"pauses beyond the lease": {"-lock redis -lease 600ms -work 80ms", "pause@1s+1200ms,pause@4s+1200ms",
			results.Unsafe, "lost"},
		"partitions beyond the lease": {"-lock redis -lease 600ms -work 80ms",
			"partition@1s+1200ms,partition@4s+1200ms", results.Unsafe, "lost"},
		"pauses within the lease": {"-lock redis -work 40ms", "pause@1s+1200ms,pause@4s+1200ms", results.Safe, ""},
		"a crash":                 {"-lock redis -lease 2s -work 40ms", "crash@1s", results.Safe, ""},
	} {
		all.Go(func() {
			t.Run(name, func(t *testing.T) {
				shop := shopProgram(t) + " -listen 127.0.0.1:{port} -redis {redis_host}:{redis_port} " + c.shop
				run, _ := lockbench(t, append(started(t, shop, "1000"), "--clients", "8", "--duration", "7s",
					"--during", c.during)...)
				trial := run.Results[0].Trials[0]
				if trial.Verdict != c.want || !strings.Contains(trial.Evidence, c.evidence) ||
					len(trial.Struck) != strings.Count(c.during, "@") {
					t.Errorf("%s: %s; struck %+v", trial.Verdict, trial.Evidence, trial.Struck)
				}
			})
		})
	}
	all.Wait()
}
