package capacity

import (
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/results"
)

func TestOrdersThatFallBehindFailAStepAndLateOnesDoNot(t *testing.T) {
	for _, c := range []struct {
		drainMs float64
		usual   time.Duration
		want    string
	}{{250, 0, ""}, {300, 0, "backlog"}, {5100, 5 * time.Second, ""}, {6000, 5 * time.Second, "backlog"}} {
		got := OrderBacklog(results.Trial{Seconds: 8, DrainMs: &c.drainMs}, c.usual)
		if got.By != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestASearchGoesOnPastAStepInWhichNobodyCompeted(t *testing.T) {
	required, err := gate.Parse("safe")
	if err != nil {
		t.Fatal(err)
	}
	for uncontested, want := range map[bool]string{true: "", false: "safety"} {
		step := results.Trial{Step: &results.Step{}, Verdict: results.Inconclusive, Uncontested: uncontested}
		got := Judge(step, required, Limit{})
		if got.By != want {
			t.Errorf("uncontested %v: got %+v", uncontested, got)
		}
	}
}

func TestOrdersThatFellBehindAreCounted(t *testing.T) {
	// 200 orders a second came for 3s, and 100 a second were stored.
	trial := results.Trial{Sold: 600, Seconds: 2, DrainMs: new(3000.0)}
	got := Unstored(trial, time.Second)
	if got != 300 {
		t.Errorf("got %d", got)
	}
}

func TestAnUnsafeLightSaleEndsASearchWhateverElseTheStepMissed(t *testing.T) {
	unsafe := Safety(results.Trial{Verdict: results.Unsafe})
	step := results.Trial{Verdict: results.Safe, Unserved: 1, MachineBusy: true}
	if got := Judge(step, nil, unsafe); !got.Fatal || got.By != BySafety {
		t.Errorf("%+v", got)
	}
}
