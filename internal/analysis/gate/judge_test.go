package gate_test

import (
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
)

func TestAWholeRunIsJudgedCellByCell(t *testing.T) {
	const run, faults, check, capacity = results.CommandRun, results.CommandFaults, results.CommandCheck,
		results.CommandCapacity
	type e = results.Expectation
	of := runtest.Of
	plan := func(run *results.Run, expect ...e) *results.Run {
		return runtest.Plan(results.Experiment{Name: "x", Run: run, Expect: expect})
	}
	expect := func(strategy, under, verdict string) e { return e{Strategy: strategy, Under: under, Verdict: verdict} }
	slow := runtest.Under("slow", runtest.Result("lua", plain))
	pause := runtest.Under("pause", runtest.Result("lua", runtest.Trial(400, runtest.Oversell)))
	nested, absent := runtest.Inapplicable("lua", "nested"), runtest.Skipped("etcd", "not installed")
	sound := runtest.Checked("lua", results.StatusKept)
	flawed := runtest.Checked("mine", results.StatusBroken)
	void := runtest.Checked("mine", results.StatusInconclusive)
	found := func(rate float64) results.Result {
		r := runtest.Result("lua", runtest.Trial(4, runtest.Step(80, "p99", false)))
		r.Capacity = &results.Capacity{Rate: &rate, Detail: "too slow"}
		return r
	}
	noFailover := runtest.Skipped("atomic", "lockbench has no failover of mysql; try a restart")
	cut := of(run, "safe", slow)
	cut.Complete = false

	for name, c := range map[string]struct {
		run         *results.Run
		tally, miss string
	}{
		"no gate":           {of(faults, "", pause, nested), "", ""},
		"nothing to strike": {of(faults, "safe", slow, nested), "1 passed, 1 not applicable", ""},
		"no means": {of(run, "safe", absent), "0 passed, 1 missed (1 not tested)",
			"etcd: it was skipped, and so not tested: not installed"},
		"no failover to try": {of(run, "safe", noFailover), "0 passed, 1 missed (1 not tested)",
			"lockbench has no failover"},
		"unsafe": {of(faults, "safe", slow, pause), "1 passed, 1 missed",
			"lua (pause): the verdict is unsafe"},
		"incomplete":         {cut, "1 passed, 1 missed", "the run: it is incomplete"},
		"an unreadable gate": {of(run, "fast", slow), "0 passed, 1 missed", "not a requirement"},
		"a capacity":         {of(capacity, "p99<1ms", found(40)), "1 passed", ""},
		"no capacity": {of(capacity, "p99<1ms", found(0)), "0 passed, 1 missed",
			"lua: no load met the requirements: too slow"},
		"promises kept": {of(check, "safe", sound), "2 passed, 1 not applicable", ""},
		"a promise broken": {of(check, "safe", flawed), "1 passed, 1 missed, 1 not applicable",
			"mine (release): the promise is broken, but must be kept: A's lease"},
		"a promise untested": {of(check, "safe", void), "1 passed, 1 missed, 1 not applicable", "the adapter died"},
		"a bug is still caught": {of(check, "broken", flawed, sound), "1 passed, 1 missed",
			"lua: the verdict is safe, but must be broken"},
		"a figure of a check": {of(check, "safe,oversold=0", sound), "0 passed, 1 missed",
			"oversold was not measured"},
		"a known weak cell": {plan(of(faults, "safe", slow, pause), expect("lua", "pause", "unsafe")), "2 passed",
			""},
		"better than expected": {plan(of(faults, "", slow, pause), expect("lua", "", "unsafe")), "1 passed, 1 missed",
			"x: lua (slow): the plan expects unsafe, but the result is safe"},
		"safe where it applies": {plan(of(faults, "", slow, nested), expect("lua", "", "safe")),
			"1 passed, 1 not applicable", ""},
		"expected of a skip": {plan(of(faults, "", nested), expect("lua", "nested", "safe")), "0 passed, 1 missed",
			"the plan expects safe, but the result is not applicable"},
		"expected of nothing": {plan(of(faults, "", slow), expect("lua", "crash", "safe")),
			"0 passed, 1 missed (1 not tested)", "lua (crash): the plan expects safe, but the result is not run"},
		"a known bug": {plan(of(check, "safe", flawed), expect("mine", "release", "broken")),
			"2 passed, 1 not applicable", ""},
		"a lock expected safe": {plan(of(check, "", flawed), expect("mine", "", "safe")),
			"1 passed, 1 missed, 1 not applicable", "mine (release): the plan expects kept, but the result is broken"},
		"expected broken": {plan(of(check, "", sound), expect("lua", "", "broken")), "0 passed, 1 missed",
			"lua: the plan expects broken, but the result is safe"},
	} {
		cells := gate.Judge(c.run)
		if misses := strings.Join(cells.Misses(),
			"\n"); cells.Tally() != c.tally || !strings.Contains(misses, c.miss) ||
			(misses == "") != (c.miss == "") {
			t.Errorf("%s: %s: %s", name, cells.Tally(), misses)
		}
	}
}

func TestTheWorstStrikeCountsAndOneThatNeverRecoveredMissesAnyBound(t *testing.T) {
	struck := func(recovered *float64) results.Trial {
		return runtest.Trial(400, func(t *results.Trial) {
			t.Struck = []results.Strike{
				{NoSalesMs: 900, RecoveredMs: new(1000.0)},
				{NoSalesMs: 20, RecoveredMs: recovered},
			}
			t.DrainMs, t.LostOrders = new(30.0), new(int64(0))
		})
	}
	late, never := struck(new(2000.0)), struck(nil)
	misses := parse(t, "no_sales=900ms,recovered=2s,drain_ms=30,lost_orders=0").Misses(runtest.Result("lua", late))
	if len(misses) > 0 {
		t.Error(misses)
	}
	misses = parse(t, "recovered<1h,recovered>1ms").Misses(runtest.Result("lua", late, late, never))
	if len(misses) != 2 || !strings.Contains(misses[0].Text, "recovered is never") {
		t.Error(misses)
	}
}
