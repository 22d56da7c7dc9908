package report_test

import (
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report"
)

// loggedRun has trials with and without intervals. It gives each one's histogram by its tag.
func loggedRun() (*results.Run, map[string]results.Histogram) {
	random := rand.New(rand.NewPCG(3, 4))
	steady := func(t *results.Trial) {
		all := results.NewRecorder()
		for second := range 3 {
			interval := results.NewRecorder()
			for range 1 + random.IntN(700) {
				latency := time.Duration(random.ExpFloat64() * float64(20*time.Millisecond))
				all.Record(latency)
				interval.Record(latency)
			}
			t.Intervals = append(t.Intervals,
				results.Interval{StartS: float64(second), Seconds: 1, Latency: interval.Histogram()})
		}
		t.Intervals = append(t.Intervals, results.Interval{StartS: 3, Seconds: 1})
		t.Latency[results.LatencyAll] = all.Histogram()
	}
	run := runtest.Run(runtest.Result("lua", runtest.Trial(400, steady), runtest.Trial(400, steady)),
		runtest.Result("a, b", runtest.Trial(400)))
	return run, map[string]results.Histogram{
		"strategy=lua/clients=500/hold=1ms/trial=1":  run.Results[0].Trials[0].Latency[results.LatencyAll],
		"strategy=lua/clients=500/hold=1ms/trial=2":  run.Results[0].Trials[1].Latency[results.LatencyAll],
		"strategy=a__b/clients=500/hold=1ms/trial=1": run.Results[1].Trials[0].Latency[results.LatencyAll],
	}
}

func TestTheIntervalsOfATagAddUpToItsTrialAndFollowEachOtherInTime(t *testing.T) {
	run, want := loggedRun()
	reader := hdrhistogram.NewHistogramLogReader(strings.NewReader(write(t, report.HLog, run)))
	sums, now := map[string]*hdrhistogram.Histogram{}, run.Started.UnixMilli()
	for {
		h, err := reader.NextIntervalHistogram()
		if err != nil && !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
		if h == nil {
			break
		}
		if h.StartTimeMs() != now {
			t.Errorf("%s starts at %d, want %d", h.Tag(), h.StartTimeMs(), now)
		}
		now = h.EndTimeMs()
		if sum := sums[h.Tag()]; sum != nil {
			h.Merge(sum)
		}
		sums[h.Tag()] = h
	}
	for tag, h := range want {
		if sum := sums[tag]; sum == nil || sum.TotalCount() != h.Count || results.PercentileMs(sum, 99) != h.P99Ms {
			t.Errorf("%s does not add up to %d values with a p99 of %v", tag, h.Count, h.P99Ms)
		}
	}
}
