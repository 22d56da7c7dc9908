package runtest

import (
	"github.com/lockbench/lockbench/results"
)

// CheckRun has a sound lock, a flawed one and one whose adapter died.
func CheckRun() *results.Run {
	return Of(results.CommandCheck, "safe", Checked("lua", results.StatusKept), Checked("mine", results.StatusBroken),
		Checked("theirs", results.StatusInconclusive))
}

// StruckRun is a sale under a pause, of a lock, a fenced lock and a queue.
func StruckRun() *results.Run {
	lua := Result("lua", Trial(400, Oversell, Struck("pause", nil)))
	lua.Shrunk = &results.Shrunk{During: "pause@2s+1s", Verdict: results.Unsafe, Showed: 4, Reruns: 5}
	handoff := Result("handoff", Trial(800, Struck("pause", new(1400.0))))
	handoff.Fenced = true
	queue := Result("queue", Trial(2000, Struck("pause", new(1050.0))))
	queue.Trials[0].DrainMs = new(320.0)
	queue.LockFree = true
	queue.Servers = append(queue.Servers, results.Server{
		Role: "store", Kind: "mysql", Product: "MariaDB", Origin: results.OriginPrivate, Durable: new(true),
	})
	run := Run(lua, handoff, queue)
	run.Settings.During = "pause@2s+1s"
	run.Settings.DurationMs = 6000
	run.Settings.Stock = 0
	return run
}

// CapacitySweep has searches of two strategies on 2, 4 and 8 processes.
func CapacitySweep() *results.Run {
	var all []results.Result
	for _, procs := range []int{2, 4, 8} {
		for i, strategy := range []string{"lua", "handoff"} {
			rate := float64(400 + (2*i-1)*20*procs)
			r := Result(strategy, Trial(4000, Step(rate, "", true)), Trial(400, Step(2*rate, "p99", false)))
			r.Procs = procs
			r.Capacity = &results.Capacity{Rate: &rate, LimitedBy: "p99", Detail: "p99 is 990ms", CeilingPerSec: 870}
			all = append(all, r)
		}
	}
	run := Of(results.CommandCapacity, "p99<200ms", all...)
	run.Settings.Search = "rate"
	return run
}

// PlanRun has a rush, faults and a check, in which only handoff misses nothing.
func PlanRun() *results.Run {
	unsafe := Trial(400, Oversell)
	return Plan(
		results.Experiment{Name: "opening rush", Run: Of(results.CommandRun, "safe,p99<1s",
			Result("lua", Trial(900)), Result("handoff", Trial(800)), Result("mine", Trial(100)))},
		results.Experiment{
			Name: "what breaks the lock",
			Run: Of(
				results.CommandFaults,
				"",
				Under("slow", Result("lua", unsafe)),
				Under("pause", Result("lua", unsafe)),
				Under("slow", Result("handoff", Trial(400))),
				Inapplicable("handoff", "pause"),
			),
			Expect: []results.Expectation{
				{Strategy: "lua", Under: "slow", Verdict: "safe"},
				{Strategy: "lua", Under: "pause", Verdict: "unsafe"},
				{Strategy: "handoff", Verdict: "safe"},
			},
		},
		results.Experiment{
			Name: "promises",
			Run: Of(results.CommandCheck, "safe", Checked("handoff", results.StatusKept),
				Checked("mine", results.StatusBroken)),
		},
	)
}

// WholeSale is a plan of a ramp, alone and under two failovers, and of the instances
// that it needs. Every design keeps up, and atomic answers far sooner than handoff.
// One failover could not be tried on batched.
func WholeSale() *results.Run {
	paced := func(strategy string, speed float64, changes ...Change) results.Result {
		trial := Trial(speed, changes...)
		trial.SalesPerSec = 79
		trial.Warnings = []string{"the machine was busy"}
		r := Result(strategy, trial)
		r.LockFree = strategy != "handoff"
		return r
	}
	sale := func(name, require, during string, all ...results.Result) results.Experiment {
		run := Of(results.CommandRun, require, all...)
		run.Settings.RampMs = 6000
		run.Settings.During = during
		return results.Experiment{Name: name, Run: run}
	}
	failover, storeFailover := Struck("failover", new(1400.0)), Struck("store-failover", new(2100.0))
	losesOrders := func(t *results.Trial) {
		t.Verdict = results.Unsafe
		t.Evidence = "12 orders lost"
		t.LostOrders = new(int64(12))
	}
	sized := func(strategy string, target results.Target) results.Result {
		r := paced(strategy, 2400, Step(target.Rate, "", true))
		r.Trials[0].Procs = target.Procs
		r.Capacity = &results.Capacity{Target: &target}
		return r
	}
	threads := results.Target{
		Rate:      500,
		Reachable: true,
		Procs:     3,
		Segments:  1,
		Limit:     results.LimitThreads,
		Measured:  true,
	}
	peak := Of(results.CommandCapacity, "", sized("handoff", threads), sized("atomic", threads),
		sized("batched", threads))
	peak.Settings.Target = 500
	peak.Settings.DurationMs = 2000
	return Plan(
		sale("no failure", "safe", "", paced("handoff", 400), paced("atomic", 2400), paced("batched", 9000)),
		results.Experiment{Name: "the peak", Run: peak},
		sale("Redis fails over", "safe", "failover@2s", paced("handoff", 400, failover), Inapplicable("atomic", ""),
			Inapplicable("batched", "")),
		sale("MySQL fails over", "", "store-failover@2s", paced("handoff", 400, storeFailover, losesOrders),
			paced("atomic", 2400, storeFailover, losesOrders), Skipped("batched", "its server is yours")),
	)
}
