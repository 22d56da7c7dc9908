package report_test

import (
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report"
)

func write(t testing.TB, format report.Format, run *results.Run) string {
	t.Helper()
	var b strings.Builder
	if err := report.Write(&b, format, run, report.Options{}); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

var samples = map[string]func() *results.Run{
	"comparison":     comparisonRun,
	"single":         singleRun,
	"repeated":       repeatedRun,
	"sweep":          sweepRun,
	"faults":         faultsRun,
	"capacity":       capacityRun,
	"trace":          traceRun,
	"check":          runtest.CheckRun,
	"struck":         runtest.StruckRun,
	"capacity-sweep": runtest.CapacitySweep,
	"plan":           runtest.PlanRun,
	"service":        serviceRun,
	"items":          itemsRun,
	"sale":           runtest.WholeSale,
	"race":           raceRun,
}

func serviceRun() *results.Run {
	t := runtest.Trial(400, runtest.Judged(results.Inconclusive, "nothing was sold"))
	t.Unmatched = []results.Unmatched{{Status: 401, Count: 200, Sample: "log in first"}, {Status: 502, Count: 1}}
	t.DrainMs = new(1200.0)
	t.Overlaps, t.LostUpdates = nil, nil
	r := runtest.Result("http", t)
	r.Servers, r.Service = nil, true
	run := runtest.Run(r)
	run.Settings.Instances = 2
	return run
}

// itemsRun has 30 items, of which one is oversold while the least wanted have units left.
func itemsRun() *results.Run {
	t := runtest.Trial(400, runtest.Judged(results.Unsafe, "39 units oversold"))
	t.Sold = 39
	t.Oversold = new(int64(39))
	t.LostUpdates = new(int64(39))
	items := make([]results.ItemCount, 30)
	for i := range items {
		sold := int64(100 - 2*i)
		items[i] = results.ItemCount{Item: i, Sold: sold, StockLeft: new(100 - sold), Oversold: new(int64(0))}
		t.Sold += sold
		*t.StockLeft += 100 - sold
	}
	items[0].Sold += 39
	items[0].Oversold = t.Oversold
	items[0].LostUpdates = 39
	t.ByItem = results.NotableItems(items)
	r := runtest.Result("none", t)
	r.Items = 30
	run := runtest.Run(r)
	run.Settings.Items, run.Settings.Skew = 30, 1.1
	return run
}

func comparisonRun() *results.Run {
	warn := func(t *results.Trial) { t.Warnings = []string{"no attempts competed"} }
	atomic, own := runtest.Result("atomic", runtest.Trial(9000, warn)), runtest.Result("mine", runtest.Trial(300, warn))
	atomic.LockFree, own.PipeMs = true, 0.08
	sql := runtest.Result("pg-advisory", runtest.Trial(200, runtest.Judged(results.Inconclusive, "worker 2 was lost")))
	sql.Servers = []results.Server{
		{
			Product: "PostgreSQL",
			Version: "15.4",
			Origin:  results.OriginGuest,
			Address: "db:5432",
			Durable: new(true),
			RTTMs:   0.4,
		},
	}
	return runtest.Run(
		runtest.Result("none", runtest.Trial(41000, runtest.Oversell)),
		runtest.Result("lua", runtest.Trial(412)),
		atomic,
		own,
		sql,
		runtest.Skipped("zookeeper", "its server is not installed"),
		runtest.Skipped("etcd", "its server is not installed"),
	)
}

func singleRun() *results.Run {
	return runtest.Run(runtest.Result("lua", runtest.Trial(412, func(t *results.Trial) {
		t.Latency[results.LatencyGap] = runtest.Histogram(99, 3*time.Millisecond)
		t.ServerCPU, t.WorkerCPU, t.PoolWaitMs = new(0.21), new(0.6), 0.012
	})))
}

func repeatedRun() *results.Run {
	run := runtest.Run(
		runtest.Result("lua", runtest.Trials(400, 410, 420, 430, 440, 450)...),
		runtest.Result("pubsub", runtest.Trials(405, 415, 425, 435, 445, 455)...),
		runtest.Result("redlock", runtest.Trials(100, 101, 102, 103, 104, 105)...))
	run.Settings.Repeat = 6
	return run
}

func sweepRun() *results.Run {
	var all []results.Result
	for i, strategy := range []string{"lua", "pubsub"} {
		for _, clients := range []int{1, 48} {
			r := runtest.Result(strategy, runtest.Trial(90, func(t *results.Trial) {
				t.StockLeft, t.Oversold, t.Fairness = nil, nil, new(1/float64(1+(1-i)*(clients-1)))
			}))
			r.Clients = clients
			all = append(all, r)
		}
	}
	run := runtest.Run(all...)
	run.Settings.Clients, run.Settings.Stock, run.Settings.DurationMs = []int{1, 48}, 0, 5000
	return run
}

func faultsRun() *results.Run {
	faults := strings.Fields(
		"slow pause partition crash nested early-release late-release split-release lost-reply failover restart")
	verdicts := map[byte]results.Verdict{
		'S': results.Safe,
		'U': results.Unsafe,
		'K': results.Stuck,
		'O': results.Overlap,
		'?': results.Inconclusive,
	}
	var all []results.Result
	for _, row := range [][2]string{{"setnx-nottl", "SSSKKUSS?UU"}, {"mysql-getlock", "OOOSSSSSS-x"},
		{"atomic", "SS-S-------"}} {
		for i, fault := range faults {
			r := runtest.Inapplicable(row[0], fault)
			if row[1][i] == 'x' {
				r = runtest.Skipped(row[0], "its server is yours")
			}
			if verdict, ran := verdicts[row[1][i]]; ran {
				t := runtest.Trial(400, runtest.Judged(verdict, "B came in while A held the lock"))
				if verdict != results.Stuck {
					t.ResumedMs = new(1010.0)
				}
				r = runtest.Result(row[0], t)
				r.LeaseMs = 1000
			}
			r.Fault, r.LockFree = fault, row[0] == "atomic"
			all = append(all, r)
		}
	}
	run := runtest.Run(all...)
	run.Command = results.CommandFaults
	return run
}

func capacityRun() *results.Run {
	pubsub := runtest.Result("pubsub", runtest.Trial(4000, runtest.Step(40, "", false)),
		runtest.Trial(400, runtest.Step(160, "p99", false)), runtest.Trial(900, runtest.Step(120, "sold.p90", false)),
		runtest.Trial(2000, runtest.Step(80, "", false)), runtest.Trial(1900, runtest.Step(80, "", true)))
	pubsub.Capacity = &results.Capacity{
		Rate:          new(80.0),
		LimitedBy:     "p99",
		Detail:        "at 160/s, p99 is 990ms",
		CeilingPerSec: 97.1,
	}
	none := runtest.Result("none", runtest.Trial(4000, runtest.Oversell, runtest.Step(40, "safety", false)))
	none.Capacity = &results.Capacity{Rate: new(0.0), LimitedBy: "safety", Detail: "unsafe at 40/s"}
	run := runtest.Run(pubsub, none)
	run.Command, run.Settings.Search, run.Settings.Require = results.CommandCapacity, "rate", "p99<500ms"
	return run
}

func traceRun() *results.Run {
	r := runtest.Result("setnx", runtest.Trial(400, runtest.Oversell, func(t *results.Trial) {
		t.Trace = []results.Event{
			{AtMs: 0.2, Process: 1, Buyer: "A", Step: results.EventRead, Result: "stock 97"},
			{AtMs: 0.3, Step: results.EventFault, Result: "process 1 stopped"},
			{AtMs: 1001.5, Process: 2, Buyer: "B", Step: results.EventRead, Result: "stock 97"},
		}
		t.Violations = []results.Violation{{Kind: "lost_update", AtMs: 1001.5, Text: "A and B both read 97"}}
	}))
	r.Fault = "pause"
	run := runtest.Run(r)
	run.Command, run.Settings.Trace = results.CommandFaults, true
	return run
}
