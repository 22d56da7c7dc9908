package results_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
)

func TestCountsComeFromTheWorstTrialAndSpeedsFromTheMedian(t *testing.T) {
	starved := func(t *results.Trial) { t.Unserved, t.Overlaps = 7, new(int64(3)) }
	r := runtest.Run(runtest.Result("lua", runtest.Trial(900, starved), runtest.Trial(100, runtest.Oversell),
		runtest.Trial(400))).Results[0]
	s := r.Summary
	if r.Verdict != results.Unsafe || s.Sold != 500 || *s.StockLeft != 88 || *s.Oversold != 400 || s.Unserved != 7 ||
		*s.Overlaps != 3 {
		t.Errorf("verdict %s with counts %+v", r.Verdict, s)
	}
	if s.Trials != 3 || s.SalesPerSec != 400 || s.P99Ms != r.Trials[2].Latency["all"].P99Ms || s.Fairness != nil ||
		s.SalesPerSecCI != nil {
		t.Errorf("speeds %+v", s)
	}
}

func TestATrialWithoutAnswersDoesNotLowerTheLatency(t *testing.T) {
	empty := results.Trial{Verdict: results.Inconclusive}
	r := runtest.Run(runtest.Result("lua", empty, empty, runtest.Trial(400))).Results[0]
	if want := r.Trials[2].Latency["all"].P99Ms; r.Summary.P99Ms != want || r.Verdict != results.Inconclusive {
		t.Errorf("%s with p99 %v, want inconclusive with %v", r.Verdict, r.Summary.P99Ms, want)
	}
}

func TestSummarizingAgainChangesNothing(t *testing.T) {
	warn := func(texts ...string) func(*results.Trial) { return func(t *results.Trial) { t.Warnings = texts } }
	run := runtest.Run(runtest.Skipped("etcd", "not installed"), runtest.Result("lua",
		runtest.Trial(400, warn("3 buyers gave up after 900ms", "nobody competed")),
		runtest.Trial(400, warn("41 buyers gave up after 1.2s"), func(t *results.Trial) { t.Unserved = 41 })))
	once := slices.Clone(run.Results)
	results.Summarize(run)
	if !reflect.DeepEqual(once, run.Results) {
		t.Errorf("first %+v, then %+v", once, run.Results)
	}
	want := []string{"41 buyers gave up after 1.2s", "nobody competed"}
	if got := run.Results[1].Warnings; !slices.Equal(got, want) {
		t.Errorf("warnings %q, want %q", got, want)
	}
}

func TestResultsAreRankedAgainstTheFastestSafeOneUnderTheSameConditions(t *testing.T) {
	otherLoad, embedded := runtest.Result("lua", runtest.Trial(5000)), runtest.Result("setnx", runtest.Trial(7000))
	otherLoad.Clients, embedded.Embedded = 1, true
	run := runtest.Run(
		runtest.Result("none", runtest.Trial(800, runtest.Oversell)),
		runtest.Result("lua", runtest.Trials(398, 399, 400, 400, 401, 402)...),
		runtest.Result("redlock", runtest.Trials(98, 99, 100, 100, 101, 102)...),
		otherLoad, embedded)
	for i, want := range []struct {
		ratio       float64
		significant *bool
	}{{2, nil}, {1, nil}, {0.25, new(true)}, {1, nil}, {1, nil}} {
		if s := run.Results[i].Summary; *s.RatioToBest != want.ratio ||
			!reflect.DeepEqual(s.Significant, want.significant) {
			t.Errorf("result %d: ratio %v, significant %v", i, *s.RatioToBest, s.Significant)
		}
	}
	if ci := run.Results[1].Summary.SalesPerSecCI; *ci != [2]float64{398, 402} {
		t.Errorf("interval %v", *ci)
	}
	if s := runtest.Run(runtest.Result("none",
		runtest.Trial(800, runtest.Oversell))).Results[0].Summary; s.RatioToBest != nil {
		t.Errorf("ratio %v with no safe result", *s.RatioToBest)
	}
}

func TestTheSameStrategyIsCalledDifferentInFewerThanOneTryInTen(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const tries = 100
	share := func(copies int, slowdown float64) float64 {
		different := 0
		for range tries {
			all := make([]results.Result, copies)
			for i := range all {
				for range 10 {
					speed := 400 * math.Exp(0.1*random.NormFloat64()) / math.Pow(slowdown, float64(i))
					all[i].Trials = append(all[i].Trials, results.Trial{Verdict: results.Safe, SalesPerSec: speed})
				}
			}
			for _, r := range runtest.Run(all...).Results {
				if s := r.Summary.Significant; s != nil && *s {
					different++
				}
			}
		}
		return float64(different) / float64(tries*(copies-1))
	}
	for _, copies := range []int{2, 9} {
		if got := share(copies, 1); got > 0.05 {
			t.Errorf("among %d copies, %.1f%% were called different", copies, 100*got)
		}
	}
	if got := share(2, 1.5); got < 0.99 {
		t.Errorf("one that is 50%% slower was called different in only %.1f%%", 100*got)
	}
}

func TestASearchIsSummarizedByTheStepThatGaveItsAnswer(t *testing.T) {
	step := func(id, rate float64, limitedBy string, confirming bool) results.Trial {
		return runtest.Trial(id, runtest.Step(rate, limitedBy, confirming),
			func(t *results.Trial) { t.Warnings = []string{limitedBy} })
	}
	unsafe := runtest.Trial(9, runtest.Oversell, runtest.Step(160, "safety", false))
	for name, c := range map[string]struct {
		steps  []results.Trial
		answer *float64
		want   float64
	}{
		"confirmed": {[]results.Trial{step(1, 80, "", false), step(2, 80, "", true),
			step(3, 160, "p99", false)}, new(80.0), 2},
		"confirmation failed": {[]results.Trial{step(1, 40, "", false), step(2, 80, "", false),
			step(3, 80, "p99", true)}, new(40.0), 1},
		"still searching": {[]results.Trial{step(1, 40, "", false), step(2, 80, "", false),
			step(3, 160, "p99", false)}, nil, 2},
		"nothing passed":        {[]results.Trial{step(1, 40, "p99", false), step(2, 20, "p99", false)}, new(0.0), 2},
		"unsafe at higher load": {[]results.Trial{step(1, 80, "", false), unsafe}, new(0.0), 9},
	} {
		r := runtest.Result("lua", c.steps...)
		if c.answer != nil {
			r.Capacity = &results.Capacity{Rate: c.answer}
		}
		r = runtest.Run(r).Results[0]
		if r.Summary.SalesPerSec != c.want || r.Summary.RatioToBest != nil || len(r.Warnings) > 1 {
			t.Errorf("%s: step %v with warnings %q, want step %v", name, r.Summary.SalesPerSec, r.Warnings, c.want)
		}
	}
}
