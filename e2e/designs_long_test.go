//go:build long

package e2e

import (
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

const designs = "per-buyer,for-update,skip-locked,queue,batched"

// onEachSQLStore gives a test the flags of a running server.
func onEachSQLStore(t *testing.T, test func(t *testing.T, store string)) {
	needRedis(t)
	for _, kind := range []strategies.Server{strategies.MySQL, strategies.Postgres} {
		t.Run(string(kind), func(t *testing.T) {
			test(t, " --store "+string(kind)+" --"+string(kind)+" "+servertest.Start(t, kind).Addresses[0])
		})
	}
}

func TestEachDesignSellsExactlyTheStockEveryTime(t *testing.T) {
	onEachSQLStore(t, func(t *testing.T, store string) {
		for _, words := range []string{
			"--strategy " + designs, "--strategy " + designs + " --clicks 4",
			"--strategy handoff --segments 8", "--strategy handoff --segments 8 --clicks 4",
		} {
			for _, r := range sell(t, words+" --clients 2000 --wait 1m --repeat 20"+store).Results {
				expectVerdict(t, r, results.Safe)
				for _, trial := range r.Trials {
					if trial.Sold != 100 || *trial.StockLeft != 0 || *trial.Duplicates != 0 || trial.Unserved != 0 {
						t.Errorf("%s, %s: %d orders, %+v", r.Strategy, words, trial.Sold, trial.Outcomes)
					}
				}
			}
		}
	})
}

func TestOnlyThePersonsLockIsBrokenByAPause(t *testing.T) {
	onEachSQLStore(t, func(t *testing.T, store string) {
		for _, r := range sell(t, "faults --fault slow,pause,crash --strategy "+designs+store).Results {
			want := results.Safe
			if r.Strategy == "per-buyer" && r.Fault == "pause" {
				want = results.Unsafe
			}
			expectVerdict(t, r, want)
		}
	})
}

func TestAQueueWhoseConsumersAreKilledLosesAndDoublesNoOrder(t *testing.T) {
	onEachSQLStore(t, func(t *testing.T, store string) {
		r := sell(t, "--strategy queue --rate 2000 --duration 4s --during crash@500ms,crash@2s,crash@3400ms+200ms "+
			"--repeat 3"+store).Results[0]
		expectVerdict(t, r, results.Safe)
	})
}

func TestEachDesignsSafeguardIsMissedWhenItIsTakenOut(t *testing.T) {
	const sellers = "internal/worker/catalog/sellers/"
	noPersonCheck := buildMutant(t,
		mutation{sellers + "designs.go", "if a.Person == 0 {", "if true {"},
		mutation{sellers + "segments.go", "case a.Person > 0:", "case false:"},
		mutation{sellers + "admit.lua", "if hasOrder then", "if false then"},
		mutation{"workload/sqlstore/locked.go", "if order.Person > 0 {", "if false {"},
		mutation{"workload/sqlstore/units.go", "if err == nil && order.Person > 0 {", "if false {"},
		mutation{"workload/sqlstore/many.go", "HasOrder: hasOrder[order.Person]", "HasOrder: false"},
	)
	noStockCheck := buildMutant(t,
		mutation{"workload/sqlstore/store.go", " AND units > 0", ""},
		mutation{sellers + "admit.lua", "tonumber(stock) <= 0", "false"},
		mutation{"workload/sqlstore/dialect.go", `selection += " FOR UPDATE"`, ""},
		mutation{"workload/sqlstore/dialect.go", "IS NOT NULL FOR UPDATE", "IS NOT NULL"},
		mutation{"workload/sqlstore/units.go", `" FOR UPDATE SKIP LOCKED"`, `""`},
		mutation{"workload/sqlstore/many.go", `" AND units >= "+n`, `""`},
	)
	onEachSQLStore(t, func(t *testing.T, store string) {
		for _, c := range []struct{ mutant, words string }{
			{noPersonCheck, "--clicks 4 --strategy " + designs},
			{noPersonCheck, "--clicks 4 --strategy handoff --segments 8"},
			{noStockCheck, "--strategy " + designs},
		} {
			spoiled := prepare(t, c.words+" --clients 400 --hold 10ms --wait 1m --format json"+store)
			spoiled.Path = c.mutant
			for _, r := range spoiled.exits(0).json().Results {
				expectVerdict(t, r, results.Unsafe)
			}
		}
	})
}
