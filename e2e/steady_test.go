package e2e

import (
	"testing"

	"github.com/lockbench/lockbench/results"
)

func TestNoLockBeatsItsHoldAndFairnessShowsWhoStarves(t *testing.T) {
	t.Parallel()
	// Those who poll pause for longer than the sale lasts, so they starve on a machine of any speed.
	all := sell(t, "--strategy lua,handoff --clients 8 --procs 2 --hold 10ms --retry 3s --duration 1s "+
		"--warmup 0").Results
	for _, r := range all {
		expectVerdict(t, r, results.Safe)
		if r.Summary.SalesPerSec > 100 || r.Summary.Oversold != nil || r.Trials[0].Latency["work"].P50Ms < 10 {
			t.Errorf("%s: %+v", r.Strategy, r.Summary)
		}
	}
	if polled, queued := *all[0].Summary.Fairness, *all[1].Summary.Fairness; polled >= queued {
		t.Errorf("fairness: lua %.2f, handoff %.2f", polled, queued)
	}
}

func TestAnOverloadedOpenLoopAccountsForEveryArrival(t *testing.T) {
	t.Parallel()
	for _, arrivals := range []string{"even", "poisson"} {
		trial := sell(t, "--strategy pubsub --clients 7 --hold 20ms --rate 400 --warmup 250ms --duration 500ms "+
			"--arrivals "+arrivals).Results[0].Trials[0]
		o := trial.Outcomes
		if trial.Attempts != 300 || o.Sold+o.GaveUp != 300 || o.Sold != trial.Sold ||
			trial.Latency["all"].Count != 200 {
			t.Errorf("%s: %d attempts, %d timed, %+v", arrivals, trial.Attempts, trial.Latency["all"].Count, o)
		}
		if trial.Backlog < 200 || trial.Latency["all"].P50Ms < 900 {
			t.Errorf("%s: the queue is hidden: backlog %d, p50 %v ms", arrivals, trial.Backlog,
				trial.Latency["all"].P50Ms)
		}
	}
}

func TestCapacityIsBelowTheCeilingAndAnUnsafeStrategyHasNone(t *testing.T) {
	t.Parallel()
	needRedis(t)
	c := prepare(t, "capacity --search clients --strategy none,handoff --clients 16 --procs 2 --hold 25ms --require "+
		"max<400ms --format json").exits(1)
	all := c.json().Results
	if found := all[0].Capacity; *found.Clients != 0 || found.LimitedBy != "safety" {
		t.Errorf("none: %+v", found)
	}
	found := all[1].Capacity
	if *found.Clients > 16 || found.CeilingPerSec > 40 || found.LimitedBy != "max" && !limitedByMachine(all[1]) {
		t.Errorf("handoff: %d clients, %+v", *found.Clients, found)
	}
	if *found.Clients == 0 && limitedByMachine(all[1]) {
		return
	}
	last := all[1].Trials[len(all[1].Trials)-1]
	if !last.Confirming || !last.Passed || last.Clients != *found.Clients {
		t.Errorf("handoff: %d clients, and the last step was %+v", *found.Clients, last.Step)
	}
}
