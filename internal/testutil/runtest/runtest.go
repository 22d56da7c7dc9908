// Package runtest makes up saved runs for the tests of what reads them.
package runtest

import (
	"sync"
	"time"

	"github.com/lockbench/lockbench/results"
)

// histograms are remembered because encoding one is slow under the race detector.
var histograms sync.Map

// Histogram holds n latencies, evenly spaced up to the slowest.
func Histogram(n int, slowest time.Duration) results.Histogram {
	key := [2]int64{int64(n), int64(slowest)}
	if known, ok := histograms.Load(key); ok {
		return known.(results.Histogram)
	}
	recorder := results.NewRecorder()
	for i := 1; i <= n; i++ {
		recorder.Record(slowest * time.Duration(i) / time.Duration(n))
	}
	h := recorder.Histogram()
	histograms.Store(key, h)
	return h
}

// A Change makes a trial differ from the usual one.
type Change = func(*results.Trial)

// Trial is a safe rush of 500 buyers for 100 units. Its latencies reach 400 s
// over the given speed, so a slower trial is slower in every figure.
func Trial(salesPerSec float64, changes ...Change) results.Trial {
	slowest := time.Duration(400 * float64(time.Second) / salesPerSec)
	t := results.Trial{
		Verdict:            results.Safe,
		Seconds:            slowest.Seconds(),
		Attempts:           500,
		Outcomes:           results.Outcomes{Sold: 100, SoldOut: 400},
		Sold:               100,
		StockLeft:          new(int64),
		Oversold:           new(int64),
		LostUpdates:        new(int64),
		Duplicates:         new(int64),
		Overlaps:           new(int64),
		Undersold:          new(int64),
		CommandsPerAttempt: new(11.3),
		SalesPerSec:        salesPerSec,
		AnswersPerSec:      500 / slowest.Seconds(),
		Latency: map[string]results.Histogram{
			results.LatencyAll:  Histogram(500, slowest),
			results.LatencySold: Histogram(100, slowest/4),
		},
	}
	for _, change := range changes {
		change(&t)
	}
	return t
}

// Oversell makes a trial that of a sale with no lock.
func Oversell(t *results.Trial) {
	t.Verdict = results.Unsafe
	t.Evidence = "500 orders for 100 units"
	t.Sold = 500
	t.StockLeft = new(int64(88))
	t.Oversold = new(int64(400))
	t.LostUpdates = new(int64(488))
	t.Overlaps = nil
}

// Judged gives a trial another verdict.
func Judged(verdict results.Verdict, evidence string) Change {
	return func(t *results.Trial) { t.Verdict, t.Evidence = verdict, evidence }
}

// Step makes a trial a step of a search for the rate, which passed unless limited.
func Step(rate float64, limitedBy string, confirming bool) Change {
	return func(t *results.Trial) {
		t.Step = &results.Step{Rate: rate, Passed: limitedBy == "", LimitedBy: limitedBy, Confirming: confirming}
	}
}

// Trials has a safe trial for each speed.
func Trials(salesPerSec ...float64) (trials []results.Trial) {
	for _, speed := range salesPerSec {
		trials = append(trials, Trial(speed))
	}
	return trials
}

// Result is a strategy's trials on a private Redis.
func Result(strategy string, trials ...results.Trial) results.Result {
	return results.Result{
		Strategy: strategy,
		Clients:  500,
		HoldMs:   1,
		Procs:    4,
		Items:    1,
		Segments: 1,
		Trials:   trials,
		Servers: []results.Server{
			{
				Role:    "lock",
				Kind:    "redis",
				Product: "Redis",
				Version: "7.0.15",
				Origin:  results.OriginPrivate,
				Nodes:   1,
				Durable: new(false),
				RTTMs:   0.05,
			},
		},
	}
}

// Skipped is a result that could not be run.
func Skipped(strategy, reason string) results.Result {
	r := Result(strategy)
	r.Servers = nil
	r.Skipped = reason
	return r
}

// Under is a strategy's result under a fault.
func Under(fault string, r results.Result) results.Result {
	r.Fault = fault
	return r
}

// Inapplicable is a fault that has nothing to strike.
func Inapplicable(strategy, fault string) results.Result {
	r := Under(fault, Skipped(strategy, "there is no lock to strike"))
	r.Inapplicable = true
	return r
}

// Checked is a lock that check found to keep exclusion, and release as given. It
// does not renew.
func Checked(strategy string, release results.Status) results.Result {
	r := Result(strategy)
	r.Experiments = 212
	r.Promises = []results.Promise{
		{Name: "exclusion", Status: results.StatusKept, Experiments: 181},
		{Name: "release", Status: release, Experiments: 31},
		{Name: "renewal", Status: results.StatusNotApplicable, Reason: "it does not renew"},
	}
	if release == results.StatusInconclusive {
		r.Promises[1].Reason = "the adapter died"
	}
	if release == results.StatusBroken {
		r.Promises[1].Findings = []results.Finding{
			{
				Experiment: "stale-release/same-process",
				Evidence:   "A's lease ran out and B took the lock. A's release freed it, and C came in beside B.",
				Again:      "lockbench check --strategy " + strategy + " --experiment stale-release/same-process",
				Events: []results.Event{
					{AtMs: 1, Process: 1, Buyer: "A", Step: results.EventAcquire},
					{AtMs: 600, Process: 1, Buyer: "B", Step: results.EventAcquire},
					{AtMs: 601, Process: 1, Buyer: "A", Step: results.EventRelease},
					{AtMs: 603, Process: 2, Buyer: "C", Step: results.EventAcquire},
				},
			},
		}
	}
	return r
}

// Of is a Run of another command, with a requirement unless that is empty.
func Of(command, require string, all ...results.Result) *results.Run {
	run := Run(all...)
	run.Command = command
	run.Settings.Require = require
	results.Summarize(run)
	return run
}

// Plan is a complete plan's run.
func Plan(experiments ...results.Experiment) *results.Run {
	run := Of(results.CommandPlan, "")
	run.Experiments = experiments
	return run
}

// Run is a complete, summarized run.
func Run(all ...results.Result) *results.Run {
	run := &results.Run{
		Format:   results.Format,
		Command:  results.CommandRun,
		Complete: true,
		Started:  time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		Settings: results.Settings{
			Clients: []int{500}, HoldMs: []float64{1}, Procs: 4, Stock: 100, Items: 1, Clicks: 1, Repeat: 1,
			TTLMs: 10_000, WaitMs: 30_000, RetryMinMs: 2, RetryMaxMs: 250, Arrivals: "poisson",
		},
		Host:    results.Host{OS: "linux", Arch: "amd64", CPU: "Test CPU", CPUs: 2},
		Results: all,
	}
	results.Summarize(run)
	return run
}

// Event is a step of a buyer, each in a process of its own, or with none of the fault.
func Event(ms float64, buyer, kind, result string) results.Event {
	e := results.Event{AtMs: ms, Buyer: buyer, Step: kind, Result: result}
	if buyer != "" {
		e.Process = int(buyer[0]-'A') + 1
	}
	return e
}

// PausedHolder is the overlap of a holder that was stopped for longer than its lease.
func PausedHolder() results.Violation {
	return results.Violation{
		Kind: "overlap",
		AtMs: 1003.4,
		Text: "B took the lock while A held it, and both read 97",
		Events: []results.Event{
			Event(2.1, "A", results.EventAcquire, ""), Event(2.3, "A", results.EventRead, "stock 97"),
			Event(2.6, "", results.EventFault, "A's process is stopped, as by a long garbage collection"),
			Event(1003.4, "B", results.EventAcquire, ""), Event(1003.6, "B", results.EventRead, "stock 97"),
			Event(1004.8, "B", results.EventWrite, "stock 96"), Event(1004.9, "B", results.EventRelease, ""),
			Event(1005.5, "", results.EventFault, "A's process goes on"),
			Event(1006.1, "A", results.EventWrite, "stock 96"), Event(1006.2, "A", results.EventRelease, ""),
			Event(1006.4, "A", results.EventReleased, "no longer its own"),
		},
	}
}

// Struck makes a trial a steady sale of six seconds, with none during a strike in
// its third. Sales come back unless recoveredMs is nil.
func Struck(kind string, recoveredMs *float64) Change {
	return func(t *results.Trial) {
		t.During = kind + "@2s+1s"
		t.LostOrders = new(int64)
		t.Struck = []results.Strike{
			{Kind: kind, AtMs: 2000, ForMs: 1000, NoSalesMs: 1010, RecoveredMs: recoveredMs, Text: "process 2"},
		}
		for ms := 0.0; ms < 6000; ms += 50 {
			slice := results.Slice{
				StartMs:  ms,
				LengthMs: 50,
				Sales:    int64(t.SalesPerSec / 20),
				P99Ms:    4000 / t.SalesPerSec,
			}
			if ms >= 2000 && ms < 3000 {
				slice.Sales = 0
				slice.Errors = 2
				slice.P99Ms = ms - 1900
			} else if ms >= 3000 && (recoveredMs == nil || ms < 2000+*recoveredMs) {
				slice.Sales /= 2
				slice.P99Ms = 1000
			}
			t.Course = append(t.Course, slice)
		}
	}
}
