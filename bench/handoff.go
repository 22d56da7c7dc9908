package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/lockbench/lockbench/results"
)

// The benchmarks of the handoff lock.

func ceiling() {
	atHold := func(hold, target string) {
		compare("handoff, 500 buyers / none, one buyer; hold "+hold, target,
			sales("--strategy handoff --clients 500 --hold %s", hold),
			sales("--strategy none --clients 1 --hold %s", hold))
	}
	atHold("0", "0.75")
	atHold("1ms", "0.9")
}

var retries = []string{"1ms", "10ms", "2ms..250ms", "100ms", "1s"}

func p99(trial results.Trial) float64 { return trial.Latency[results.LatencyAll].P99Ms }

// rivals compares handoff with the best of the others in each round, for speed
// and for p99 separately.
func rivals() {
	field := []string{"pubsub", "rueidis"} // woken, so --retry means nothing to them
	for _, polling := range []string{"lua", "redislock", "redlock"} {
		field = append(field, tune(polling)...)
	}
	var speeds, tails, fairness []float64
	rates, p99s := map[string][]float64{}, map[string][]float64{}
	field = append(field, "handoff")
	for round := range rounds {
		var ours results.Trial
		fastest, shortest := 0.0, math.Inf(1)
		for i := range field {
			entrant := field[(i+round)%len(field)]
			trial := crowd(entrant)
			rates[entrant] = append(rates[entrant], trial.SalesPerSec)
			p99s[entrant] = append(p99s[entrant], p99(trial))
			if entrant == "handoff" {
				ours = trial
			} else {
				fastest = max(fastest, trial.SalesPerSec)
				shortest = min(shortest, p99(trial))
			}
		}
		speeds = append(speeds, ours.SalesPerSec/fastest)
		tails = append(tails, p99(ours)/shortest)
		fairness = append(fairness, *ours.Fairness)
	}
	for _, entrant := range field {
		fmt.Printf("  %-36s %6.0f a second, p99 %5.0f ms\n", entrant, median(rates[entrant]), median(p99s[entrant]))
	}
	report("handoff's sales / the best of the others", speeds, "target 1.4")
	report("handoff's p99 / the best of the others", tails, "target 0.25")
	report("handoff's fairness", fairness, "target 0.98")
}

func crowd(entrant string) results.Trial {
	return steady("--strategy %s --clients 500 --hold 0", entrant)
}

// tune finds the --retry with which a lock sells fastest, and the one with its
// lowest p99.
func tune(strategy string) []string {
	var fastest, shortest string
	bestRate, bestP99 := -1.0, math.Inf(1)
	for _, retry := range retries {
		entrant := strategy + " --retry " + retry
		trial := crowd(entrant)
		if trial.SalesPerSec > bestRate {
			fastest, bestRate = entrant, trial.SalesPerSec
		}
		if p99(trial) < bestP99 {
			shortest, bestP99 = entrant, p99(trial)
		}
	}
	return slices.Compact([]string{fastest, shortest})
}
