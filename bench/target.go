package main

import (
	"fmt"

	"github.com/lockbench/lockbench/strategies"
)

// target compares what capacity --target predicts with what is then measured. The
// prediction comes from closed loops with one buyer, one connection or one lock, and with
// no cap on threads, so it has seen none of these settings.
func target() {
	mysql := " --store mysql --mysql " + address(strategies.MySQL)
	for _, c := range []struct {
		flags, store string
		instances    int
	}{
		{"handoff --hold 10ms --segments 4", "", 3},
		{"pubsub --hold 20ms --items 5 --skew 1", "", 3},
		{"atomic --add-rtt 3ms --items 3", mysql, 6},
		{"for-update --hold 10ms --segments 3", mysql, 6},
		{"skip-locked --hold 20ms --pool 4", mysql, 3},
		{"atomic --add-rtt 5ms --pool 3", "", 5},
		{"atomic --hold 50ms --threads 10", "", 6},
		{"per-buyer --hold 20ms --threads 8", "", 3},
	} {
		var ratios, predictions, rates []float64
		var limit string
		for range slowRounds() { // each takes a whole search
			sized := firstResult(command("capacity --target 20 --strategy " + c.flags + c.store).Output())
			predicted := sized.Capacity.Target.Ceilings.With(c.instances)
			// Under skew, the other items sell too fast until the buyers have piled up at the most popular one.
			sale := fmt.Sprintf("--strategy %s --procs %d --clients 120 --warmup 8s --duration 6s%s", c.flags,
				c.instances, c.store)
			measured := firstTrial(command(sale)).AnswersPerSec
			ratios = append(ratios, predicted.PerSec/measured)
			predictions = append(predictions, predicted.PerSec)
			rates = append(rates, measured)
			limit = predicted.Limit
		}
		report(
			fmt.Sprintf("%s --procs %d", c.flags, c.instances),
			ratios,
			"predicted / measured, target 0.85 to 1.15; %s; %.0f against %.0f a second",
			limit, median(predictions), median(rates),
		)
	}
}
