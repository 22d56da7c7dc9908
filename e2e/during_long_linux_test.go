//go:build long

package e2e

import (
	"strings"
	"testing"

	"github.com/lockbench/lockbench/results"
)

func TestBusyWorkersKilledAtRandomMomentsMisleadNobody(t *testing.T) {
	needRedis(t)
	const kills = "--clients 40 --hold 0 --ttl 400ms --duration 1500ms --during random:crash --seed 1 --repeat 200 " +
		"--strategy "
	t.Run("a sound lock", func(t *testing.T) {
		t.Parallel()
		expectRightData(t, sell(t, kills+"handoff").Results[0]) // one write in doubt would be inconclusive
	})
	t.Run("no lock", func(t *testing.T) {
		t.Parallel()
		expectVerdict(t, sell(t, kills+"none").Results[0], results.Unsafe)
	})
}

func TestNoRandomScheduleThatSparesTheStoreBreaksHandoff(t *testing.T) {
	needRedis(t)
	for _, seed := range []string{"0", "50", "100", "150"} {
		t.Run(seed, func(t *testing.T) {
			t.Parallel()
			for _, trial := range sell(t, busySale+"--strategy handoff --duration 5s --during random --repeat 50 "+
				"--seed "+seed).Results[0].Trials {
				switch trial.Verdict {
				case results.Unsafe, results.Stuck:
					t.Errorf("%s: %s: %s", trial.During, trial.Verdict, trial.Evidence)
				case results.Inconclusive:
					t.Logf("%s: inconclusive: %s", trial.During, trial.Evidence)
				}
			}
		})
	}
}

func TestARandomSearchShrinksAFailureOfLuaToOneStrike(t *testing.T) {
	needRedis(t)
	shrunk := sell(t, busySale+"--strategy lua --duration 4s --during random --repeat 10 --seed 1").Results[0].Shrunk
	if shrunk == nil || shrunk.Verdict != results.Unsafe || strings.Contains(shrunk.During, ",") || shrunk.Showed == 0 {
		t.Errorf("%+v", shrunk)
	}
}

func TestADurableStoreLosesNoOrderWhenItIsKilled(t *testing.T) {
	for _, store := range []string{"mysql", "postgres"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			expectVerdict(t, sell(t, "--strategy atomic --rate 200 --duration 6s --during store-restart@1s "+
				"--repeat 10 --store "+store).Results[0], results.Safe)
		})
	}
}
