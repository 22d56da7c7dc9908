package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/lockbench/lockbench/results"
)

// limitedByMachine tells whether other tests took the processors from a search, as its trials must then show.
func limitedByMachine(r results.Result) bool {
	busy := slices.ContainsFunc(r.Trials, func(trial results.Trial) bool { return trial.MachineBusy })
	return r.Capacity.LimitedBy == "machine" && busy
}

func expectTarget(t *testing.T, r results.Result, reachable bool, limit string) results.Target {
	t.Helper()
	got := *r.Capacity.Target
	if got.Reachable != reachable || got.Limit != limit && !limitedByMachine(r) {
		t.Errorf("%s: %+v (%s), want reachable=%v and the limit %s", r.Strategy, got, r.Capacity.Detail, reachable,
			limit)
	}
	return got
}

// One instance serves under 20 buyers a second, on a machine of any speed.
func TestAPlanFindsTheInstancesForATarget(t *testing.T) {
	t.Parallel()
	needRedis(t)
	c := prepare(t, "plan sale.yaml --format markdown --out run.json --out run.html")
	plan := `
defaults: {strategy: [atomic, none], procs: 3, threads: 2, hold: 100ms}
experiments:
  - {name: instances, command: capacity, target: 30, arrivals: even, duration: 1s, warmup: 100ms}
`
	if err := os.WriteFile(filepath.Join(c.Dir, "sale.yaml"), []byte(plan), 0o600); err != nil {
		t.Fatal(err)
	}
	found := c.exits(0).saved("run.json").Experiments[0].Run.Results
	if got := expectTarget(t, found[0], true, results.LimitThreads); got.Procs < 2 || got.Procs > 3 || !got.Measured {
		t.Errorf("atomic: %+v", got)
	}
	expectTarget(t, found[1], false, "safety")
	page, _ := os.ReadFile(filepath.Join(c.Dir, "run.html"))
	for _, report := range []string{c.stdout.String(), string(page)} {
		expectText(t, report, "to serve 30 buyers a second", "is unsafe")
		if !limitedByMachine(found[0]) {
			expectText(t, report, "runs out of threads")
		}
	}
}

func TestATargetRefusesWhatItFindsItself(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{"--procs 4": "leave out --procs",
		"--search clients": "--target is a rate"} {
		expectText(t, prepare(t, "capacity --target 100 "+flags).exits(2).stderr.String(), want)
	}
}
