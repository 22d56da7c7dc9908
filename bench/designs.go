package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// The benchmarks of the handoff lock, and of the other designs of a sale.

func ceiling() {
	atHold := func(hold, target string) {
		compare(rounds, "handoff, 500 buyers / none, one buyer; hold "+hold, target,
			sales("--strategy handoff --clients 500 --hold", hold), sales("--strategy none --clients 1 --hold", hold))
	}
	atHold("0", "0.75")
	atHold("1ms", "0.9")
}

func p99(trial results.Trial) float64 { return trial.Latency[results.LatencyAll].P99Ms }

// rivals compares handoff with the best of the others in each round, for speed
// and for p99 separately.
func rivals() {
	// pubsub and rueidis are woken, so --retry means nothing to them.
	others := slices.Concat([]string{"pubsub", "rueidis"}, tune("lua"), tune("redislock"), tune("redlock"))
	field := append(others, "handoff")
	var speeds, tails, fairness figures
	rates, p99s := map[string]figures{}, map[string]figures{}
	for round := range rounds {
		for i := range field {
			entrant := field[(i+round)%len(field)]
			trial := crowd(entrant)
			rates[entrant] = append(rates[entrant], trial.SalesPerSec)
			p99s[entrant] = append(p99s[entrant], p99(trial))
			if entrant == "handoff" {
				fairness = append(fairness, *trial.Fairness)
			}
		}
		fastest, shortest := 0.0, math.Inf(1)
		for _, other := range others {
			fastest = max(fastest, rates[other][round])
			shortest = min(shortest, p99s[other][round])
		}
		speeds = append(speeds, rates["handoff"][round]/fastest)
		tails = append(tails, p99s["handoff"][round]/shortest)
	}
	for _, entrant := range field {
		fmt.Printf("  %-36s %6.0f a second, p99 %5.0f ms\n",
			entrant, stats.Median(rates[entrant]), stats.Median(p99s[entrant]))
	}
	report("handoff's sales / the best of the others", speeds, "target 1.4")
	report("handoff's p99 / the best of the others", tails, "target 0.25")
	report("handoff's fairness", fairness, "target 0.98")
}

func crowd(entrant string) results.Trial { return steady("--clients 500 --hold 0 --strategy", entrant) }

// tune finds the --retry with which a lock sells fastest, and the one with its
// lowest p99.
func tune(strategy string) []string {
	var fastest, shortest string
	bestRate, bestP99 := -1.0, math.Inf(1)
	for _, retry := range []string{"1ms", "10ms", "2ms..250ms", "100ms", "1s"} {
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

func designs() {
	const crowd = "--clients 500 --hold 10ms --strategy"
	against := func(name, target, ours, theirs string) {
		compare(rounds, name+" hold 10ms", target, sales(crowd, ours), sales(crowd, theirs))
	}
	against("handoff --segments 8 / one segment;", "6", "handoff --segments 8", "handoff")
	against("per-buyer / watchdog;", "10", "per-buyer", "watchdog")
	against("semaphore --permits 16 / one permit;", "12", "semaphore --permits 16", "semaphore --permits 1")
	against("rwlock / watchdog; 90% readers,", "none", "rwlock --readers 90%", "watchdog --readers 90%")

	mysql := server(strategies.MySQL)
	fmt.Printf("  %s %s, %s\n", mysql.Info.Product, mysql.Info.Version, mysql.Info.Durability)
	oneRow := "--clients 500 --hold 0 --store mysql --mysql " + mysql.Addresses[0] + " --strategy"
	compare(rounds, "batched / atomic, on one row; hold 0", "10",
		sales(oneRow, "batched"), sales(oneRow, "atomic"))
}

// target compares what capacity --target predicts with what is then measured. The
// prediction comes from closed loops with one buyer, one connection or one lock, and with
// no cap on threads, so it has seen none of these settings.
func target() {
	mysql := "--store mysql --mysql " + address(strategies.MySQL)
	predict("handoff --hold 10ms --segments 4", "", 3)
	predict("pubsub --hold 20ms --items 5 --skew 1", "", 3)
	predict("atomic --add-rtt 3ms --items 3", mysql, 6)
	predict("for-update --hold 10ms --segments 3", mysql, 6)
	predict("skip-locked --hold 20ms --pool 4", mysql, 3)
	predict("atomic --add-rtt 5ms --pool 3", "", 5)
	predict("atomic --hold 50ms --threads 10", "", 6)
	predict("per-buyer --hold 20ms --threads 8", "", 3)
}

func predict(flags, store string, instances int) {
	name := fmt.Sprint(flags, " --procs ", instances)
	var predicted results.Ceiling
	const remark = "predicted / measured, target 0.85 to 1.15; %.0f against %.0f a second"
	repeat(slowRounds(), name, remark, func() figures {
		sized := firstResult(command("capacity --target 20 --strategy", flags, store).Output())
		predicted = sized.Capacity.Target.Ceilings.With(instances)
		// Under skew, the other items sell too fast until the buyers have piled up at the most popular one.
		sale := command("--clients 120 --warmup 8s --duration 6s --strategy", name, store)
		measured := firstTrial(sale).AnswersPerSec
		return figures{predicted.PerSec / measured, predicted.PerSec, measured}
	})
	fmt.Println("    its limit:", predicted.Limit)
}
