package htmlpage

import (
	"strings"
	"testing"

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
	overlap, void := slow, slow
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
			[]string{"atomic takes no lock, so its buyers spend the hold in parallel. The best safe lock was b: 106 sales", "over a is not significant"}},
		{"the stand-in does not compete", runOf(run, with(result("a", fast), func(r *r) { r.Embedded = true }), result("b", slow)),
			[]string{"b was the fastest safe strategy on a real server", "a ran on the embedded stand-in"}},
		{"an open loop ranks by latency", runOf(run, open("a", slow, 0), open("b", fast, 0)), []string{"b was the fastest safe strategy: p99"}},
		{"turning buyers away is no speed", runOf(run, open("a", slow, 0), open("b", fast, 30)),
			[]string{"a was the safe strategy that served the most", "b came next, with 30 attempts unserved"}},
		{"a fault is named", runOf(run, under("crash", "a", fast)), []string{"a was tested against crash, and no other fault."}},
		{"a fault did not apply", runOf(faults, under("slow", "atomic", slow), r{Strategy: "atomic", Fault: "nested", Skipped: "no lock"}),
			[]string{"atomic was safe wherever tested, but not tested against every fault", "nested did not run on it"}},
		{"the run was interrupted", interrupted, []string{"not tested against every fault", "pause did not run", "The run is incomplete", "not compared: handoff"}},
		{"a fence held", runOf(faults, under("slow", "fenced", overlap), under("slow", "lua", broken(slow, 1))), []string{"fenced kept the data right under slow.", "lua was unsafe"}},
		{"one strategy failed a fault", runOf(faults, under("crash", "lua", slow), under("slow", "lua", broken(slow, 1))), []string{"lua was safe under 1 of the 2 faults"}},
		{"the generator ended a search", runOf(capacity, found("a", 850, "generator")), []string{"a has a capacity of 850 arrivals a second.", "may be higher"}},
		{"there is no capacity", runOf(capacity, found("a", 0, "safety")), []string{"No load was found", "What limited it: safety."}},
		{"everything was skipped", runOf(run, r{Strategy: "etcd", Skipped: "absent"}), []string{"Nothing was measured.", "not compared: etcd"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := newStudy(c.run).answer()
			wantAll(t, plain(strings.Join(append(append(append([]string{a.Headline}, a.Details...), a.Alerts...), a.Caveats...), " ")), c.wants...)
		})
	}
}

func TestTheAnswerAndTheTableAgreeOnSignificance(t *testing.T) {
	t.Parallel()
	for lead := 0.5; lead < 10; lead++ {
		run := runOf(results.CommandRun, repeated("a", 100), repeated("b", 100+lead))
		said := !strings.Contains(newStudy(run).answer().Details[0], "not significant")
		if table := *run.Results[0].Summary.Significant; said != table {
			t.Errorf("with a lead of %v the answer says %v and the table %v", lead, said, table)
		}
	}
}
