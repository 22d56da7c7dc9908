package htmlpage

import (
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/internal/render/view"
	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
)

// repeated is a result of ten safe trials, from the given pace upwards.
func repeated(strategy string, salesPerSec float64) results.Result {
	r, trial := result(strategy), rush(salesPerSec)
	for i := range 10 {
		trial.SalesPerSec = salesPerSec + float64(i)
		r.Trials = append(r.Trials, trial)
	}
	return r
}

func with(r results.Result, change func(*results.Result)) results.Result {
	change(&r)
	return r
}

func TestTheAnswerClaimsOnlyWhatWasShown(t *testing.T) {
	t.Parallel()
	type r = results.Result
	const run, faults, capacity = results.CommandRun, results.CommandFaults, results.CommandCapacity
	fast, slow := rush(900), rush(100)
	under := func(fault, strategy string, trial results.Trial) r {
		return with(result(strategy, trial), func(r *r) { r.Fault = fault })
	}
	open := func(strategy string, trial results.Trial, unserved int64) r {
		trial.Unserved, trial.SalesPerSec = unserved, 50
		return with(result(strategy, trial), func(r *r) { r.Rate = 50 })
	}
	found := func(strategy string, rate float64, by string) r {
		return with(result(strategy, slow), func(r *r) { r.Capacity = &results.Capacity{Rate: &rate, LimitedBy: by} })
	}
	heavy := func(r *r) { r.Clients = 500 }
	requiring := func(require string, all ...r) *results.Run { return runtest.Of(run, require, all...) }
	overlap, void, behind := slow, slow, fast
	behind.AnswersPerSec /= 2
	overlap.Verdict, void.Verdict = results.Overlap, results.Inconclusive
	interrupted := runOf(faults, under("slow", "lua", slow))
	interrupted.Complete, interrupted.Settings.Faults = false, []string{"slow", "pause"}
	interrupted.Settings.Strategies = []string{"lua", "handoff"}

	for _, c := range []struct {
		name  string
		run   *results.Run
		wants []string
	}{
		{"an unsafe strategy never wins", runOf(run, result("none", broken(fast, 400)), result("lua", slow), result("pubsub", rush(200))),
			[]string{"pubsub was the fastest safe strategy: 200 sales", "too few trials", "none was unsafe: 400 oversold, 400 lost updates.", "No fault was injected"}},
		{"nor does one that was unsafe under another load", runOf(run, result("a", broken(fast, 1)), result("b", slow), with(result("a", fast), heavy), with(result("b", slow), heavy)),
			[]string{"b was the only safe strategy throughout", "(500 buyers)", "1 oversold, 1 lost update (200 buyers)"}},
		{"nor an overlapping or inconclusive one", runOf(run, result("a", overlap), result("b", void)),
			[]string{"No strategy was shown to be safe.", "a let two hold", "b had at least one inconclusive trial"}},
		{"a sweep has other leaders", runOf(run, result("a", fast), result("b", slow), with(result("a", slow), heavy), with(result("b", fast), heavy)),
			[]string{"b was the fastest", "another safe strategy led: a (200 buyers)"}},
		{"a lead is chance", runOf(run, repeated("a", 100), repeated("b", 101.5)), []string{"b was the fastest", "Its lead over a is not significant."}},
		{"a lead is real", runOf(run, repeated("a", 100), repeated("b", 120)), []string{"Its lead over a is significant."}},
		{"the fastest is lock-free", runOf(run, repeated("atomic", 9000), repeated("a", 100), repeated("b", 101.5)),
			[]string{"spend the hold in parallel", "atomic takes no lock on the item. The best safe lock was b: 106 sales", "over a is not significant"}},
		{"the stand-in does not compete", runOf(run, with(result("a", fast), func(r *r) { r.Embedded = true }), result("b", slow)),
			[]string{"b was the fastest safe strategy on a real server", "a: measured on the embedded stand-in"}},
		{"an open loop ranks by latency", runOf(run, open("a", slow, 0), open("b", fast, 0)), []string{"b was the fastest safe strategy: p99"}},
		{"turning buyers away is no speed", runOf(run, open("a", slow, 0), open("b", fast, 2)),
			[]string{"a was the safe strategy that served the most", "b came next, with 2 attempts unserved"}},
		{"one fell behind", runOf(run, open("a", slow, 0), open("b", behind, 0)), []string{"a was the fastest safe strategy", "Fell behind the arrivals: b."}},
		{"none kept up", runOf(run, open("a", slow, 30), open("b", behind, 0)), []string{"No safe strategy kept up with the arrivals."}},
		{"the fastest missed the gate", requiring("sales/s<500", result("a", fast), result("b", slow)), []string{"b was the fastest safe strategy that met the requirements", "1 passed, 1 missed"}},
		{"all missed the gate", requiring("p99<1ms", result("a", fast), result("b", slow)), []string{"No safe strategy met the requirements"}},
		{"a plan bars whoever failed elsewhere", runtest.PlanRun(), []string{"handoff met every requirement of the plan.", "handoff was the fastest safe strategy that met"}},
		{"nobody met a plan", runtest.Plan(results.Experiment{Name: "rush", Run: requiring("safe", result("a", fast), result("b", slow))},
			results.Experiment{Name: "tail", Run: requiring("p99<1ms", result("a", fast), result("b", slow))}),
			[]string{"No strategy met every requirement of the plan.", `a: Passed "rush". Failed "tail": p99 is`, "none is named best. Gate safe:"}},
		{"a fault is named", runOf(run, under("crash", "a", fast)), []string{"a was tested against crash, and no other fault."}},
		{"a fault did not apply", runOf(faults, under("slow", "atomic", slow), r{Strategy: "atomic", Fault: "nested", Skipped: "no lock"}),
			[]string{"atomic was safe wherever tested, but not tested against every fault", "nested did not run on it"}},
		{"the run was interrupted", interrupted, []string{"not tested against every fault", "pause did not run", "The run is incomplete", "not compared: handoff"}},
		{"a fence held", runOf(faults, under("slow", "fenced", overlap), under("slow", "lua", broken(slow, 1))), []string{"fenced kept the data right under slow.", "lua was unsafe"}},
		{"one strategy failed a fault", runOf(faults, under("crash", "lua", slow), under("slow", "lua", broken(slow, 1))), []string{"lua was safe under 1 of the 2 faults"}},
		{"the generator ended a search", runOf(capacity, found("a", 850, "generator")), []string{"a has a capacity of 850 arrivals a second.", "may be higher"}},
		{"there is no capacity", runOf(capacity, found("a", 0, "safety")), []string{"No load was found", "none - 100"}},
		{"everything was skipped", runOf(run, r{Strategy: "etcd", Skipped: "absent"}), []string{"Nothing was measured.", "not compared: etcd"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantAll(t, words(render(t, c.run)), c.wants...)
		})
	}
}

func TestThePageAndTheTerminalNameTheSameWinnerAndAgreeOnSignificance(t *testing.T) {
	t.Parallel()
	for _, lead := range []float64{0.5, 3.5, 4.5, 9.5} {
		run := runOf(results.CommandRun, repeated("a", 100), repeated("b", 100+lead))
		if text := terminal(t, run); strings.Contains(text, "is significant") != *run.Results[0].Summary.Significant || strings.Contains(text, "is significant") == strings.Contains(text, "..108 ~ ") {
			t.Errorf("with a lead of %v: %s", lead, text)
		}
	}
	// In an open loop a sells a little more by chance, and b answers sooner.
	a, b := repeated("a", 101), repeated("b", 100)
	a.Rate, b.Rate = 100, 100
	for i := range b.Trials {
		b.Trials[i].Latency = map[string]results.Histogram{results.LatencyAll: runtest.Histogram(200, time.Millisecond)}
	}
	run := runOf(results.CommandRun, a, b)
	for _, text := range []string{terminal(t, run), words(render(t, run))} {
		wantAll(t, text, "b was the fastest safe strategy: p99", "101..108 best")
	}
}

func terminal(t *testing.T, run *results.Run) string {
	t.Helper()
	var out strings.Builder
	must(t, document.WriteTerminal(&out, view.Text(run), false))
	return strings.Join(strings.Fields(out.String()), " ")
}
