package report_test

import (
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report"
)

func targetRun() *results.Run {
	step := func(sold int, limitedBy string, procs, segments int) results.Trial {
		return runtest.Trial(float64(sold), runtest.Step(900, limitedBy, limitedBy == ""),
			func(t *results.Trial) { t.Procs, t.Segments = procs, segments })
	}
	sized := func(r results.Result, target results.Target) results.Result {
		target.Rate = 900
		r.Capacity = &results.Capacity{Target: &target, LimitedBy: target.Limit, Detail: "the queue kept growing"}
		return r
	}
	threads := results.Ceiling{Limit: results.LimitThreads, PerSec: 198, PerInstance: true}
	run := runtest.Of(results.CommandCapacity, "p99<200ms",
		sized(
			runtest.Result("handoff", step(97, "backlog", 10, 0), step(900, "", 10, 11)),
			results.Target{
				Segments: 11,
				Limit:    results.LimitLock,
				Measured: true,
				Ceilings: results.Ceilings{threads, {Limit: results.LimitLock, PerSec: 97}},
			},
		),
		sized(
			runtest.Result("batched", step(100, "", 1, 0)),
			results.Target{
				Reachable:   true,
				Procs:       9,
				Segments:    1,
				Limit:       results.LimitCPU,
				Assumptions: []string{"Each instance has one core."},
			},
		),
		sized(
			runtest.Result("atomic", step(790, "backlog", 4, 0), step(900, "", 5, 0)),
			results.Target{
				Reachable: true,
				Procs:     5,
				Segments:  1,
				Limit:     results.LimitThreads,
				Measured:  true,
				Ceilings:  results.Ceilings{threads},
			},
		))
	run.Settings.Search, run.Settings.Target = "rate", 900
	return run
}

func TestATargetsReportSaysWhatItTakesAndWhatIsOnlyPredicted(t *testing.T) {
	run := targetRun()
	text := strings.Join(strings.Fields(write(t, report.Table, run)), " ")
	for _, want := range []string{
		"Answer: atomic needs 5 instances to serve 900 buyers a second. With fewer instances it runs out of threads.",
		"batched is predicted to need 9 instances", "batched: Each instance has one core.",
		"No number of instances lets handoff serve 900 buyers a second: the limit is the lock.",
		"about 97 buyers a second", "It would take 11 segments",
		"2 passed, 1 missed",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
	if rows := strings.Split(write(t, report.CSV, run), "\n"); !strings.Contains(rows[0], "target_rate,target_procs") ||
		!strings.Contains(rows[3], ",900,5,1,true") {
		t.Errorf("the CSV is %q", rows)
	}
	if trials := run.Results[0].SummaryTrials(); trials[0].Passed {
		t.Error("handoff is summed up by a trial with more segments than it has")
	}
}
