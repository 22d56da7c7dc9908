//go:build long

package e2e

import (
	"testing"

	"github.com/lockbench/lockbench/results"
)

func TestInvariantsWaitUntilAServiceWithNoCountsIsQuiet(t *testing.T) {
	for _, server := range []string{"postgres", "mysql"} {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			run := sell(t, "--clients 6 --procs 1", seatSale(t, server, seatFlow, "--variant", "sound,late")...)
			expectVerdict(t, run.Results[0], results.Safe)
			expectVerdict(t, run.Results[1], results.Unsafe)
		})
	}
}

func TestAStrikeHitsTheServerAndTheInstanceThatItNames(t *testing.T) {
	t.Parallel()
	needRedis(t)
	flags := seatSale(t, "postgres", seatFlow, "--variant", "sound", "--list-orders", "list",
		"--count-pending", "echo 0")
	flags[3] = "env CACHE={redis} " + flags[3] // so that the first server is the other one
	const during = "postgres:outage@500ms+200ms,postgres:restart@1s,instance1:crash@6s+100ms"
	struck := sell(t, "--clients 4 --procs 1 --duration 9s --during "+during, flags...).Results[0].Trials[0]
	if len(struck.Struck) != 3 || struck.During != during || struck.Verdict == results.Unsafe {
		t.Fatalf("%s, %s: %+v", struck.Verdict, struck.Evidence, struck.Struck)
	}
	for i, victim := range []string{"PostgreSQL", "PostgreSQL", "instance 1"} {
		expectText(t, struck.Struck[i].Text, victim)
	}
}
