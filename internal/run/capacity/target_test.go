package capacity

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/results"
)

// A system passes while its instances and its lock are no fuller than it tolerates.
type system struct {
	perInstance, perSegment, tolerates float64
	// machine is the most that can be measured. Each trial beyond fatalFrom instances is unsafe.
	machine   float64
	fatalFrom int
	// flatters lets short trials pass at up to the ceilings.
	flatters bool
	tried    []Layout
}

func (s *system) try(layout Layout, confirming bool) (Limit, error) {
	s.tried = append(s.tried, layout)
	tolerates := s.tolerates
	if s.flatters && !confirming {
		tolerates = 1
	}
	switch {
	case s.fatalFrom > 0 && layout.Instances >= s.fatalFrom:
		return Limit{By: BySafety, Fatal: true}, nil
	case layout.Rate > s.machine:
		return Limit{By: ByGenerator, Detail: "the processors were full"}, nil
	case layout.Rate > tolerates*min(float64(layout.Instances)*s.perInstance, float64(layout.Segments)*s.perSegment):
		return Limit{By: "p99"}, nil
	}
	return Limit{}, nil
}

func (s *system) model() Model {
	return Model{
		Segments: 1, Splits: true, MachinePerSec: s.machine, MostInstances: 64, TooMany: "too many",
		Ceilings: results.Ceilings{
			{Limit: results.LimitCPU, PerSec: 1e9, PerInstance: true},
			{Limit: results.LimitThreads, PerSec: s.perInstance, PerInstance: true},
			{Limit: results.LimitLock, PerSec: s.perSegment},
		},
	}
}

func TestSizeNamesTheFewestInstancesOrTheLimitThatNoneLifts(t *testing.T) {
	const roomy = 1e7
	for name, c := range map[string]struct {
		system system
		rate   float64
		want   results.Target
	}{
		"threads": {
			system{perInstance: 200, perSegment: roomy, tolerates: 1, machine: roomy}, 900,
			results.Target{Reachable: true, Procs: 5, Segments: 1, Limit: "threads", Measured: true},
		},
		"a requirement that needs headroom": {
			system{perInstance: 200, perSegment: roomy, tolerates: 0.4, machine: roomy}, 900,
			results.Target{Reachable: true, Procs: 12, Segments: 1, Limit: "threads", Measured: true},
		},
		"a short trial that flatters": {
			system{perInstance: 200, perSegment: roomy, tolerates: 0.8, machine: roomy, flatters: true}, 900,
			results.Target{Reachable: true, Procs: 6, Segments: 1, Limit: "threads", Measured: true},
		},
		"one instance, whose next limit is the lock": {
			system{perInstance: 200, perSegment: 100, tolerates: 1, machine: roomy}, 50,
			results.Target{Reachable: true, Procs: 1, Segments: 1, Limit: "lock", Measured: true},
		},
		"the lock": {
			system{perInstance: 1000, perSegment: 97, tolerates: 1, machine: roomy}, 500,
			results.Target{Segments: 6, Limit: "lock", Measured: true},
		},
		"a lock that queues long before it is full": {
			system{perInstance: 1e5, perSegment: 100, tolerates: 0.3, machine: roomy}, 40,
			results.Target{Segments: 2, Limit: "lock", Measured: true},
		},
		"a requirement that nothing meets": {
			system{perInstance: 200, perSegment: roomy, machine: roomy}, 900,
			results.Target{Segments: 1, Limit: "p99", Measured: true},
		},
		"unsafe": {
			system{perInstance: 200, perSegment: roomy, tolerates: 0.5, machine: roomy, fatalFrom: 6}, 900,
			results.Target{Segments: 1, Limit: "safety", Measured: true},
		},
		"more load than the machine makes": {
			system{perInstance: 200, perSegment: roomy, tolerates: 1, machine: 500}, 900,
			results.Target{Reachable: true, Procs: 6, Segments: 1, Limit: "threads"},
		},
		"more instances than can run": {
			system{perInstance: 10, perSegment: roomy, tolerates: 1, machine: roomy}, 900,
			results.Target{Reachable: true, Procs: 113, Segments: 1, Limit: "threads"},
		},
		"a prediction that the requirement raises": {
			system{perInstance: 200, perSegment: roomy, tolerates: 0.5, machine: 1000}, 10_000,
			results.Target{Reachable: true, Procs: 100, Segments: 1, Limit: "threads"},
		},
		"a lock under more load than the machine makes": {
			system{perInstance: 1000, perSegment: 100, tolerates: 1, machine: 1000}, 10_000,
			results.Target{Segments: 125, Limit: "lock"},
		},
	} {
		got, _, err := Size(c.rate, c.system.model(), c.system.try)
		if err != nil || got.Reachable != c.want.Reachable || got.Procs != c.want.Procs ||
			got.Segments != c.want.Segments ||
			got.Limit != c.want.Limit || got.Measured != c.want.Measured ||
			(len(got.Assumptions) == 0) != c.want.Measured {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, c.want)
		}
		if len(c.system.tried) > 14 {
			t.Errorf("%s took %d trials: %v", name, len(c.system.tried), c.system.tried)
		}
	}
}

func TestTrialsOverruleAWrongModel(t *testing.T) {
	for _, believed := range []float64{30, 120, 200, 400} {
		s := system{perInstance: 200, perSegment: math.Inf(1), tolerates: 1, machine: 1e7}
		model := s.model()
		model.Ceilings[1].PerSec = believed
		got, _, err := Size(900, model, s.try)
		if err != nil || got.Procs != 5 || !slices.Contains(s.tried, Layout{4, 1, 900}) {
			t.Errorf("believing in %v a second: %+v, %v, after %v", believed, got, err, s.tried)
		}
	}
}

func TestAPredictionSaysWhyItIsOne(t *testing.T) {
	s := system{perInstance: 200, perSegment: 1e7, tolerates: 1, machine: 1000}
	got, _, _ := Size(50_000, s.model(), s.try)
	if !strings.Contains(got.Assumptions[0], "only about 1000 purchases") ||
		slices.ContainsFunc(s.tried, func(l Layout) bool { return l.Rate > 200 }) {
		t.Errorf("%q, after %v", got.Assumptions, s.tried)
	}
}

func TestALimitIsNamedOnlyOnEvidence(t *testing.T) {
	s := system{perInstance: 1000, perSegment: 100, tolerates: 1, machine: 200}
	busy, service := s.model(), s.model()
	busy.Busy = true
	service.Splits = false
	got, _, _ := Size(500, busy, s.try)
	if got.Limit != ByMachine || got.Segments != 1 {
		t.Errorf("with ceilings from a busy machine: %+v", got)
	}
	busy.Ceilings = busy.Ceilings[:2]
	got, _, _ = Size(500, busy, s.try)
	if got.Limit != ByMachine || got.Reachable {
		t.Errorf("with a lock that a busy machine hid: %+v", got)
	}
	got, _, _ = Size(500, service, s.try)
	if got.Limit != results.LimitLock || got.Segments != 1 {
		t.Errorf("with a stock that lockbench cannot split: %+v", got)
	}
	disturbed := func(Layout, bool) (Limit, error) { return Limit{By: ByMachine}, nil }
	got, _, _ = Size(90, s.model(), disturbed)
	if got.Limit != ByMachine || got.Segments != 1 {
		t.Errorf("with steps on a busy machine: %+v", got)
	}
}

func TestNoCeilingIsBelowWhatWasServed(t *testing.T) {
	const rate = 50
	for _, c := range []struct{ threads, lock, want float64 }{
		{threads: 200, lock: 100, want: 100},
		{threads: 200, lock: 47, want: rate},
		{threads: 47, lock: 100, want: rate},
		{threads: 200, lock: 36, want: math.Inf(1)},
		{threads: 36, lock: 100, want: math.Inf(1)},
	} {
		s := system{perInstance: 200, perSegment: 100, tolerates: 1, machine: 1e7}
		model := s.model()
		model.Ceilings[1].PerSec = c.threads
		model.Ceilings[2].PerSec = c.lock
		got, _, err := Size(rate, model, s.try)
		if err != nil || got.Procs != 1 || got.Ceilings == nil || got.Ceilings.With(1).PerSec != c.want {
			t.Errorf("believing in %+v: %+v, %v", c, got, err)
		}
	}
}

func TestASemaphoresCeilingCountsItsPermits(t *testing.T) {
	trial := results.Trial{Latency: map[string]results.Histogram{results.LatencyHold: {P50Ms: 10}}}
	for permits, want := range map[int]float64{0: 100, 1: 100, 8: 800} {
		if got := Ceiling(trial, permits); got != want {
			t.Errorf("%d permits: %v, want %v", permits, got, want)
		}
	}
}
