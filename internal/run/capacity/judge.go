package capacity

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/results"
)

// The limits that are no figure of a requirement, and that a search treats apart.
const (
	BySafety    = "safety"
	ByErrors    = "errors"
	ByGenerator = "generator"
	// ByMachine proves nothing about the load: other programs were in the way.
	ByMachine = "machine"
)

// Judge tells whether the trial of a step passed. Beyond the user's requirements it must be
// safe, serve everyone unless they say otherwise, and keep up with an open loop.
// Under strikes some go unserved at any load. ofOrders is its [OrderBacklog].
func Judge(trial results.Trial, required *gate.Gate, ofOrders Limit) Limit {
	if ofOrders.Fatal {
		return ofOrders
	}
	if trial.Uncontested {
		// The load was too light to show a race, which is a reason to try a heavier one.
		trial.Verdict = results.Safe
	}
	// A strike may well make two holders, and the user can still require "safe".
	survived := trial.Verdict == results.Overlap && trial.During != ""
	if trial.Verdict != results.Safe && !survived {
		return Safety(trial)
	}
	limit := judgeLoad(trial, cmp.Or(required, &gate.Gate{}))
	if limit.By != "" && trial.GeneratorLimited {
		limit = limitBy(ByGenerator, "%s, while lockbench itself was at its limit", limit)
	}
	limit = cmp.Or(limit, ofOrders)
	if limit.By != "" && trial.MachineBusy {
		return limitBy(ByMachine,
			"%s; this machine was busy with other programs, so the load may not be too high", limit)
	}
	return limit
}

// Insist tries a load that was too slow once more, so that no answer rests on one stall. A longer
// trial is there to find such trouble, and gets a second chance only on a busy machine.
func Insist(confirming bool, try func() (Limit, error)) (Limit, error) {
	limit, err := try()
	tooSlow := limit.By != "" && limit.By != BySafety && limit.By != ByErrors
	if err == nil && (limit.By == ByMachine || tooSlow && !confirming) {
		return try()
	}
	return limit, err
}

// Safety is the limit of a trial that was not safe.
func Safety(trial results.Trial) Limit {
	errors := trial.Outcomes.Failed + trial.Outcomes.Unknown
	if trial.Verdict == results.Inconclusive && errors > 0 && trial.During == "" {
		return limitBy(ByErrors, "%d of %d attempts ended in an error: %s", errors, trial.Attempts, trial.Evidence)
	}
	return Limit{By: BySafety, Detail: fmt.Sprintf("%s: %s", trial.Verdict, trial.Evidence),
		Fatal: trial.Verdict == results.Unsafe}
}

func judgeLoad(trial results.Trial, required *gate.Gate) Limit {
	trial.MachineBusy = false // Judge says that once, for every kind of miss
	misses := required.Misses(results.Result{Trials: []results.Trial{trial}})
	if len(misses) > 0 {
		return Limit{By: misses[0].Figure, Detail: misses[0].Text}
	}
	growth, grew := figure.Backlog(trial)
	if grew && trial.Rate > 0 {
		return limitBy("backlog", "the queue kept growing: while %d buyers arrived, it grew by %.0f",
			trial.Latency[results.LatencyAll].Count, growth)
	}
	if trial.Unserved > 0 && !required.Names("unserved") && trial.During == "" {
		return limitBy("unserved", "%d of %d attempts went unserved", trial.Unserved, trial.Attempts)
	}
	return Limit{}
}

// A queue of orders wanders even when it is stable, the more the longer it is watched.
// Its last order may be late by this much, and by this share of the sale's length.
const (
	orderJitter      = 100 * time.Millisecond
	orderJitterShare = 0.02
)

// OrderBacklog fails a steady sale whose orders fell ever further behind its answers.
// That shows in a last order which comes later than the delay that orders have at
// any load, such as that of a job which runs once a second.
func OrderBacklog(trial results.Trial, usualDelay time.Duration) Limit {
	allowedMs := results.Ms(usualDelay+orderJitter) + orderJitterShare*1000*trial.Seconds
	if trial.DrainMs == nil || *trial.DrainMs <= allowedMs {
		return Limit{}
	}
	return limitBy("backlog",
		"the orders were stored more slowly than they were taken: the last one came %s after the last answer",
		display.Ms(*trial.DrainMs))
}

// Unstored is about how many orders were still to be stored at the last answer, if they were stored at an even pace.
func Unstored(trial results.Trial, warmup time.Duration) int64 {
	drain := *trial.DrainMs
	return int64(math.Ceil(float64(trial.Sold) * drain / (results.Ms(warmup) + 1000*trial.Seconds + drain)))
}
