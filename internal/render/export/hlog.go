package export

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/results"
)

// HLog writes HdrHistogram's interval log of every attempt's latency, with
// a tag for each trial.
func HLog(w io.Writer, run *results.Run) error {
	out := bufio.NewWriter(w)
	log := hdrhistogram.NewHistogramLogWriter(out)
	started := max(run.Started.UnixMilli(), 0)
	err := errors.Join(log.OutputLogFormatVersion(), log.OutputStartTime(started), log.OutputBaseTime(started))
	const units = "Values are nanoseconds. Trials are laid end to end, whenever they really ran."
	for _, remark := range append([]string{units}, remarks(run)...) {
		err = errors.Join(err, log.OutputComment(" "+display.Line(remark)))
	}
	if err := errors.Join(err, log.OutputLegend()); err != nil {
		return err
	}
	elapsed := 0.0
	for _, r := range entries(run) {
		for i, t := range r.Trials {
			tag := fmt.Sprintf("%s/trial=%d", r.identity(), i+1)
			elapsed, err = logTrial(log, tag, t, elapsed)
			if err != nil {
				return fmt.Errorf("%s: %w", tag, err)
			}
		}
	}
	return out.Flush()
}

// logTrial writes a trial from the given second on, and returns the one at which it ends.
func logTrial(log *hdrhistogram.HistogramLogWriter, tag string, t results.Trial, from float64) (float64, error) {
	intervals := t.Intervals
	if len(intervals) == 0 {
		intervals = []results.Interval{{Seconds: t.Seconds, Latency: t.Latency[results.LatencyAll]}}
	}
	end := from
	for _, interval := range intervals {
		h, err := interval.Latency.Decode()
		if err != nil {
			return 0, err
		}
		start := from + interval.StartS
		end = max(end, start+interval.Seconds)
		h.SetTag(tag)
		h.SetStartTimeMs(int64(math.Round(1000 * start)))
		h.SetEndTimeMs(int64(math.Round(1000 * (start + interval.Seconds))))
		if err := log.OutputIntervalHistogram(h); err != nil {
			return 0, err
		}
	}
	return end, nil
}
