package htmlpage

import (
	"fmt"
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
	ramp := func(all ...r) *results.Run {
		made := runOf(run, all...)
		made.Settings.RampMs = 10_000
		return made
	}
	paced := func(strategy string, trial results.Trial, salesPerSec float64) r {
		trial.SalesPerSec = salesPerSec
		return result(strategy, trial)
	}
	noFailover := r{Strategy: "atomic", Skipped: "lockbench has no failover of mysql; try a restart"}
	plan := func(runs ...*results.Run) *results.Run {
		made := runtest.Plan()
		for i, one := range runs {
			made.Experiments = append(made.Experiments, results.Experiment{Name: fmt.Sprint("no. ", i+1), Run: one})
		}
		return made
	}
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
		{"an unsafe strategy never wins",
			runOf(run, result("none", broken(fast, 400)), result("lua", slow), result("pubsub", rush(200))),
			[]string{"pubsub was the fastest safe strategy, with 200 sales", "too few trials",
				"not safe in every trial: none.", "No fault was injected"}},
		{"nor does one that was unsafe under another load",
			runOf(run, result("a", broken(fast, 1)), result("b", slow), with(result("a", fast), heavy),
				with(result("b", slow), heavy)),
			[]string{"b was the only safe strategy throughout", "(500 buyers)", "✕ UNSAFE a (200 buyers): B came in"}},
		{"nor an overlapping or inconclusive one", runOf(run, result("a", overlap), result("b", void)),
			[]string{"No strategy was shown to be safe.", "a ≈ overlap",
				"b ? inconclusive"}},
		{"a sweep has other leaders",
			runOf(run, result("a", fast), result("b", slow), with(result("a", slow), heavy),
				with(result("b", fast), heavy)),
			[]string{"b was the fastest", "another safe strategy led: a (200 buyers)"}},
		{"a lead is chance", runOf(run, repeated("a", 100), repeated("b", 101.5)),
			[]string{"There is no clear winner: the figures cannot tell b and a apart.",
				"not statistically significant."}},
		{"a lead is real", runOf(run, repeated("a", 100), repeated("b", 120)),
			[]string{"b was the fastest", "The gap between the two is statistically significant."}},
		{"one trial cannot tell a small lead", runOf(run, result("handoff", rush(120)), result("b", slow)),
			[]string{"no clear winner", "Use --repeat 5"}},
		{"nor can trials whose ranges overlap",
			runOf(run, result("a", fast, fast, slow), result("b", rush(200), rush(200), rush(200))),
			[]string{"no clear winner"}},
		{"the fastest is lock-free", runOf(run, repeated("atomic", 9000), repeated("a", 100), repeated("b", 101.5)),
			[]string{"do their work in parallel",
				"atomic: There is no lock on the item"}},
		{"the embedded Redis does not compete",
			runOf(run, with(result("a", fast), func(r *r) { r.Embedded = true }), result("b", slow)),
			[]string{"b was the fastest safe strategy on a real server", "a ran on an embedded Redis"}},
		{"an open loop ranks by latency", runOf(run, open("a", slow, 0), open("b", fast, 0)),
			[]string{"b was the fastest safe strategy, with a p99"}},
		{"so does a ramp", ramp(paced("handoff", slow, 79), paced("b", fast, 78)),
			[]string{"b was the fastest safe strategy, with a p99", "compared by latency"}},
		{"a ramp's latencies are alike", ramp(paced("handoff", rush(150), 79), paced("b", slow, 78)),
			[]string{"no clear winner"}},
		{"turning buyers away is no speed", runOf(run, open("a", slow, 0), open("b", fast, 2)),
			[]string{"a was the safe strategy that served the most", "b came next", "and 2 attempts unserved"}},
		{"one buyer more is chance", runOf(run, open("a", slow, 0), open("b", fast, 1)),
			[]string{"b was the fastest", "b left 1 attempt unserved"}},
		{"one fell behind", runOf(run, open("a", slow, 0), open("b", behind, 0)),
			[]string{"a was the fastest safe strategy", "did not keep up with the arrivals: b."}},
		{"none kept up", runOf(run, open("a", slow, 30), open("b", behind, 0)),
			[]string{"No safe strategy kept up with the arrivals."}},
		{"the fastest missed the gate", requiring("sales/s<500", result("a", fast), result("b", slow)),
			[]string{"b was the only safe strategy that met the requirements", "1 passed, 1 missed"}},
		{"all missed the gate", requiring("p99<1ms", result("a", fast), result("b", slow)),
			[]string{"No safe strategy met the requirements", "What went wrong a: p99 is"}},
		{"a plan bars whoever failed elsewhere", runtest.PlanRun(),
			[]string{"The design to choose is handoff.", "handoff was the only safe strategy that met the plan's"}},
		{"nobody met a plan",
			plan(requiring("safe", result("a", fast), result("b", slow)),
				requiring("p99<1ms", result("a", fast), result("b", slow))),
			[]string{"No strategy met every requirement of the plan.", "no. 2 ✕ MISSED 900/s ✕ MISSED",
				"No safe strategy met the plan's requirements. Requirements (safe):"}},
		{"not tested is no pass", plan(requiring("safe", result("atomic", fast)), requiring("safe", noFailover)),
			[]string{"No strategy was shown to meet every requirement", "no. 2 ? not tested",
				"1 missed (1 not tested)"}},
		{"not even where nothing was required", runtest.WholeSale(),
			[]string{"The design to choose is atomic.", "handoff and atomic met every requirement",
				"12 lost orders ? not tested", `atomic was not safe in "MySQL fails over"`}},
		{"a plan's designs are alike", plan(requiring("safe", result("handoff", rush(110)), result("b", slow))),
			[]string{"The figures cannot decide between handoff and b"}},
		{"a plan's designs each lead once",
			plan(requiring("safe", result("a", fast), result("b", slow)),
				requiring("safe", result("a", slow), result("b", fast))), []string{"no single design to choose"}},
		{"a plan chooses nothing unsafe", plan(requiring("p99<9s", result("none", broken(fast, 1)), result("b", slow))),
			[]string{"The design to choose is b."}},
		{"a check leaves out what has no lock",
			plan(requiring("safe", result("handoff", slow), result("atomic", fast)),
				runtest.Of(results.CommandCheck, "safe", runtest.Checked("handoff", results.StatusKept))),
			[]string{"The design to choose is atomic."}},
		{"a fault is named", runOf(run, under("crash", "a", fast)),
			[]string{"a was tested against crash, and no other fault."}},
		{"a fault did not apply",
			runOf(faults, under("slow", "atomic", slow),
				r{Strategy: "atomic", Fault: "nested", Skipped: "no lock", Inapplicable: true}),
			[]string{"atomic was safe under every fault of this run that applies.",
				"It has no part that nested could strike."}},
		{"a lock is not put first for having more to strike",
			runOf(faults, under("slow", "atomic", slow), runtest.Inapplicable("atomic", "nested"),
				under("slow", "handoff", overlap), under("nested", "handoff", slow)),
			[]string{"atomic and handoff kept the data right under every fault of this run that applies."}},
		{"the run was interrupted", interrupted,
			[]string{"lua was safe so far, but some faults were not tested.", "It was not tested against pause.",
				"The run is incomplete", "handoff, which was not tested"}},
		{"a fence held", runOf(faults, under("slow", "fenced", overlap), under("slow", "lua", broken(slow, 1))),
			[]string{"fenced kept the data right under every fault", "✕ UNSAFE lua (slow)"}},
		{"one strategy failed a fault",
			runOf(faults, under("crash", "lua", slow), under("slow", "lua", broken(slow, 1))),
			[]string{"No strategy was shown to be safe under every fault"}},
		{"the generator ended a search", runOf(capacity, found("a", 850, "generator")),
			[]string{"a has a capacity of 850 arrivals a second.", "may be higher"}},
		{"capacities are alike", runOf(capacity, found("a", 850, "p99"), found("b", 800, "p99")),
			[]string{"no clear winner", "one search"}},
		{"the lower capacity is only lockbench's",
			runOf(capacity, found("a", 850, "p99"), found("b", 400, "generator")),
			[]string{"no clear winner", "may be higher"}},
		{"there is no capacity", runOf(capacity, found("a", 0, "safety")), []string{"No load was found", "none - 100"}},
		{"everything was skipped", runOf(run, r{Strategy: "etcd", Skipped: "absent"}),
			[]string{"Nothing was measured.", "etcd, which was not tested"}},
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
		if text := terminal(t,
			run); strings.Contains(text, "b was the fastest") != *run.Results[0].Summary.Significant ||
			strings.Contains(text, "b was the fastest") == strings.Contains(text, "..108 ~ ") {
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
		wantAll(t, text, "b was the fastest safe strategy, with a p99", "101..108 best")
	}
}

func terminal(t *testing.T, run *results.Run) string {
	t.Helper()
	var out strings.Builder
	must(t, document.WriteTerminal(&out, view.Text(run), document.Terminal{Width: 80}))
	return strings.Join(strings.Fields(out.String()), " ")
}
