package capacity

import (
	"testing"

	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/results"
)

// upTo passes loads up to a limit, which is lower for the longer trials.
func upTo(short, long float64, probes *int) Probe {
	return func(load float64, confirming bool) (Limit, error) {
		*probes++
		if load > short || confirming && load > long {
			return Limit{By: "p99"}, nil
		}
		return Limit{}, nil
	}
}

func TestTheAnswerIsJustBelowTheLimitFromAnyStart(t *testing.T) {
	for _, whole := range []bool{false, true} {
		for _, start := range []float64{0, 1, 47, 900_000} {
			for _, truth := range []float64{1, 2, 7, 93, 12345, 99_999} {
				probes := 0
				got, limit, _ := Search(Range{Start: start, Highest: 1e6, Whole: whole}, upTo(truth, truth, &probes))
				if got > truth || got < truth*0.9 || limit.By != "p99" || probes > 26 {
					t.Errorf("from %v: found %v for %v in %d probes, limited by %q", start, got, truth, probes,
						limit.By)
				}
			}
		}
	}
}

func TestOnlyAConfirmedLoadIsAnAnswer(t *testing.T) {
	for long, atLeast := range map[float64]float64{80: 65, 0: 0} {
		got, _, _ := Search(Range{Start: 50, Highest: 1e6}, upTo(100, long, new(int)))
		if got > long || got < atLeast {
			t.Errorf("found %v where long trials pass up to %v", got, long)
		}
	}
}

func TestTheSearchSaysWhenItRanOutOfLoad(t *testing.T) {
	got, limit, _ := Search(Range{Start: 50, Highest: 1000}, upTo(1e9, 1e9, new(int)))
	if got != 1000 || limit.By != "search limit" {
		t.Errorf("got %v, %+v", got, limit)
	}
}

func TestOneUnsafeStepLeavesNoCapacity(t *testing.T) {
	got, limit, _ := Search(Range{Start: 10, Highest: 1e6}, func(load float64, _ bool) (Limit, error) {
		if load > 100 {
			return Safety(results.Trial{Verdict: results.Unsafe}), nil
		}
		return Limit{}, nil
	})
	if got != 0 || limit.By != "safety" {
		t.Errorf("got %v, %+v", got, limit)
	}
}

func TestWhatLimitsAStep(t *testing.T) {
	required, err := gate.Parse("p99<500ms")
	if err != nil {
		t.Fatal(err)
	}
	for want, change := range map[string]func(*results.Trial){
		"":          func(*results.Trial) {},
		"p99":       func(t *results.Trial) { t.Latency["all"] = results.Histogram{Count: 1000, P99Ms: 600} },
		"backlog":   func(t *results.Trial) { t.AnswersPerSec = 90 },
		"unserved":  func(t *results.Trial) { t.Unserved = 1 },
		"safety":    func(t *results.Trial) { t.Verdict = results.Overlap },
		"machine":   func(t *results.Trial) { t.AnswersPerSec, t.GeneratorLimited, t.MachineBusy = 90, true, true },
		"generator": func(t *results.Trial) { t.AnswersPerSec, t.GeneratorLimited = 90, true },
	} {
		trial := results.Trial{Step: &results.Step{Rate: 100}, Verdict: results.Safe, Seconds: 10, AnswersPerSec: 100,
			Latency: map[string]results.Histogram{"all": {Count: 1000, P99Ms: 100}}}
		change(&trial)
		got := Judge(trial, required, Limit{})
		if got.By != want {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}

func TestTheCeilingCountsOnlyTheTimeThatTheLockIsHeld(t *testing.T) {
	trial := results.Trial{Latency: map[string]results.Histogram{results.LatencyHold: {P50Ms: 1.25},
		results.LatencySold: {P50Ms: 2}}}
	locked := Ceiling(trial, 0)
	lockFree := Ceiling(results.Trial{}, 0)
	if locked != 800 || lockFree != 0 {
		t.Errorf("got %v, and %v without a lock", locked, lockFree)
	}
}

func TestTheCeilingIsThatOfAllLocksGivenTheSkew(t *testing.T) {
	// At a skew of 1 the first of two items has two thirds of the buyers.
	even, skewed := Locks(3, 4, 0), Locks(2, 1, 1)
	if even != 12 || skewed != 1.5 {
		t.Errorf("%v and %v locks", even, skewed)
	}
}

func TestABusyMachineExcusesOnlySlowness(t *testing.T) {
	for _, c := range []struct {
		verdict  results.Verdict
		ofOrders Limit
		want     string
	}{{results.Safe, Limit{}, ""}, {results.Safe, Limit{By: "backlog"}, ByMachine},
		{results.Unsafe, Limit{}, BySafety}} {
		step := results.Trial{Step: &results.Step{}, Verdict: c.verdict, MachineBusy: true}
		got := Judge(step, nil, c.ofOrders)
		if got.By != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestASlowStepIsTriedAgain(t *testing.T) {
	for _, c := range []struct {
		confirming  bool
		first, want string
	}{
		{false, "p99", ""}, {false, ByMachine, ""}, {true, ByMachine, ""},
		{true, "p99", "p99"}, {false, BySafety, BySafety}, {false, ByErrors, ByErrors},
	} {
		next := c.first
		got, _ := Insist(c.confirming, func() (limit Limit, _ error) {
			limit.By = next
			next = ""
			return limit, nil
		})
		if got.By != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestAMachineThatStaysBusyGivesALowerBound(t *testing.T) {
	got, limit, _ := Search(Range{Start: 50, Highest: 1e6}, func(load float64, confirming bool) (Limit, error) {
		return Insist(confirming, func() (limit Limit, _ error) {
			if load > 120 {
				limit.By = ByMachine
			}
			return limit, nil
		})
	})
	if got < 110 || got > 120 || limit.By != ByMachine {
		t.Errorf("got %v, %+v", got, limit)
	}
}
