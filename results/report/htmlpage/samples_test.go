// Package htmlpage tests the HTML page, also in a real browser.
package htmlpage

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report"
)

// The runs here are made up, with the shapes that real ones have.

func render(t testing.TB, run *results.Run) string {
	t.Helper()
	var out strings.Builder
	if err := report.Write(&out, report.HTML, run, report.Options{}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func histogram(typicalMs float64, n int) results.Histogram {
	recorder, random := results.NewRecorder(), rand.New(rand.NewPCG(uint64(typicalMs), 1))
	for range n {
		recorder.Record(time.Duration(typicalMs * math.Exp(random.NormFloat64()/2) * float64(time.Millisecond)))
	}
	return recorder.Histogram()
}

// rush is a safe trial that sells 100 units at the given pace.
func rush(salesPerSec float64) results.Trial {
	ms := 100 / salesPerSec * 1000
	all := histogram(ms, 200)
	t := results.Trial{
		Verdict:            results.Safe,
		Seconds:            ms / 1000,
		Attempts:           200,
		Sold:               100,
		SalesPerSec:        salesPerSec,
		AnswersPerSec:      2 * salesPerSec,
		StockLeft:          new(int64(0)),
		Oversold:           new(int64(0)),
		LostUpdates:        new(int64(0)),
		Overlaps:           new(int64(0)),
		CommandsPerAttempt: new(11.3),
		Latency:            map[string]results.Histogram{results.LatencyAll: all, results.LatencySold: all},
		Intervals:          []results.Interval{{Seconds: ms / 1000, Sales: 100, Latency: all}},
	}
	for sold := 0.0; sold <= 100; sold += 2 {
		t.StockCurve = append(t.StockCurve,
			results.StockPoint{AtMs: ms * math.Pow(sold/100, 1.3), Stock: 100 - int64(sold)})
	}
	return t
}

func broken(t results.Trial, oversold int64) results.Trial {
	t.Verdict, t.Evidence = results.Unsafe, "B came in while A held the lock; both read 97"
	t.Sold, t.Oversold, t.LostUpdates, t.Overlaps = 100+oversold, &oversold, &oversold, new(int64(1))
	t.Violations = []results.Violation{runtest.PausedHolder()}
	t.StockCurve = append(slices.Clone(t.StockCurve), results.StockPoint{AtMs: 1100 * t.Seconds, Stock: -oversold})
	return t
}

func result(strategy string, trials ...results.Trial) results.Result {
	r := runtest.Result(strategy, trials...)
	r.Clients = 200
	r.LockFree = strategy == "atomic"
	return r
}

func runOf(command string, all ...results.Result) *results.Run {
	run := &results.Run{
		Format:   results.Format,
		Command:  command,
		Complete: true,
		Results:  all,
		Settings: results.Settings{
			Clients: []int{200},
			HoldMs:  []float64{1},
			Procs:   4,
			Stock:   100,
			Items:   1,
			TTLMs:   10_000,
			Again:   "lockbench --seed 7",
		},
	}
	results.Summarize(run)
	return run
}

func twentyNames() []string {
	return strings.Fields(`none local setnx-nottl setnx get-then-del lua reentrant pubsub watchdog redlock
		redislock rueidis fenced handoff atomic optimistic mysql-row mysql-getlock pg-advisory zookeeper`)
}

func comparison() *results.Run {
	etcd := result("etcd")
	etcd.Skipped = "etcd is not installed"
	all := []results.Result{etcd}
	for i, strategy := range twentyNames() {
		trial := rush(60 + float64(i*137%700))
		switch strategy {
		case "none", "local":
			trial = broken(rush(41_000/float64(1+15*i)), 100)
		case "atomic":
			trial = rush(23_000)
		}
		all = append(all, result(strategy, trial))
	}
	return runOf(results.CommandRun, all...)
}

func clientSweep() *results.Run {
	var all []results.Result
	for i, strategy := range []string{"lua", "pubsub", "handoff"} {
		for _, clients := range []int{1, 10, 100, 500} {
			r := result(strategy, rush(900/(1+float64(clients*(3-i))/200)))
			r.Clients = clients
			all = append(all, r)
		}
	}
	run := runOf(results.CommandRun, all...)
	run.Settings.Clients, run.Settings.Require = []int{1, 10, 100, 500}, "safe,p99<1s,sales_per_sec>=300"
	return run
}

// manyColumns sweeps several settings under strikes, with repeats.
func manyColumns() *results.Run {
	run := runtest.StruckRun()
	for i := range run.Results {
		r := &run.Results[i]
		r.Clients, r.HoldMs, r.Procs, r.Threads, r.Pool = 10_000*(i+1), float64(i+1), i+1, 100*(i+1), 10*(i+1)
		r.Trials[0].FenceRefusals, r.Trials[0].Fairness = 12, new(0.9)
		r.Trials = slices.Repeat(r.Trials, 6)
	}
	run.Settings.Stock, run.Settings.Clicks = 100, 2
	results.Summarize(run)
	return run
}

func search() *results.Run {
	var all []results.Result
	for i, strategy := range []string{"lua", "pubsub", "handoff"} {
		r, most := result(strategy), float64(400+i*200)
		for _, rate := range []float64{50, 100, 200, most, most * 1.2, most * 2} {
			t := steady(4, min(rate, most), histogram(2+40*math.Pow(rate/most, 6), 300))
			t.Step = &results.Step{Rate: rate, Passed: rate <= most}
			r.Trials = append(r.Trials, t)
		}
		r.Capacity = &results.Capacity{
			Rate:          &most,
			LimitedBy:     "p99",
			Detail:        "p99 is 380ms, required < 200ms",
			CeilingPerSec: 870,
		}
		all = append(all, r)
	}
	run := runOf(results.CommandCapacity, all...)
	run.Settings.Search, run.Settings.Require, run.Settings.Stock = "rate", "p99<200ms", 0
	return run
}

// steady is a trial with unlimited stock and an uneven pace.
func steady(seconds int, salesPerSec float64, latency results.Histogram) results.Trial {
	t := results.Trial{Verdict: results.Safe, Seconds: float64(seconds), SalesPerSec: salesPerSec,
		Latency: map[string]results.Histogram{results.LatencyAll: latency, results.LatencySold: latency}}
	for i := range seconds {
		sales := int64(salesPerSec * (1 + math.Sin(float64(i))/9))
		interval := results.Interval{StartS: float64(i), Seconds: 1, Sales: sales, Latency: latency}
		t.Intervals = append(t.Intervals, interval)
	}
	return t
}

func faultMatrix() *results.Run {
	var all []results.Result
	safe := rush(100)
	for i, strategy := range []string{"setnx-nottl", "get-then-del", "lua", "fenced", "atomic"} {
		for j, fault := range strings.Fields("slow pause partition crash nested early-release late-release " +
			"split-release lost-reply failover restart") {
			t := safe
			t.ResumedMs = new(float64(3 + 250*j))
			switch {
			case strategy == "fenced" && j < 3:
				t.Verdict = results.Overlap
				t.Overlaps = new(int64(1))
				t.Violations = []results.Violation{runtest.PausedHolder()}
			case i < 3 && fault == "nested":
				t.Verdict, t.Evidence, t.ResumedMs = results.Stuck, "A could not enter its own lock", nil
			case i == 0 && fault == "restart":
				t.Verdict, t.Evidence = results.Inconclusive, "the fault never struck"
			case i < 3 && (i+j)%3 == 0:
				t = broken(t, 1)
			}
			r := result(strategy, t)
			r.Fault = fault
			if r.LockFree && j > 3 {
				r.Trials, r.Skipped, r.Inapplicable = nil, "there is no lock to strike", true
			}
			all = append(all, r)
		}
	}
	return runOf(results.CommandFaults, all...)
}

const markup = `<script>x=1</script><img src=x onerror="x=1"></text></svg>a|b=1+1`

// awkward has markup, wide letters and an unbreakable word in every text.
func awkward() *results.Run {
	var all []results.Result
	for i, text := range []string{markup, strings.Repeat("W", 900), strings.Repeat("分散ロック", 90),
		"\u202eright\x00\nleft\xff"} {
		t := broken(rush(float64(100+i)), 5)
		t.Evidence, t.Warnings, t.Errors = text, []string{text}, map[string]int64{text: 3}
		t.Violations[0].Text = text
		for j := range 60 {
			read := runtest.Event(1004+float64(j), "", results.EventRead, text)
			read.Buyer = fmt.Sprint(text, j%9)
			read.Process = 256
			t.Violations[0].Events = append(t.Violations[0].Events, read)
		}
		r := result(text, t)
		r.Fault, r.Servers[0].Product = text, text
		all = append(all, r, result(text+"2", rush(50)), results.Result{Strategy: text, Skipped: text})
	}
	run := runOf(results.CommandRun, all...)
	run.Warnings, run.Settings.Again, run.Settings.Require, run.Host.Name = []string{markup}, markup, markup, markup
	return run
}
