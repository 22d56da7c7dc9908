package audit

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

const (
	// Sales are counted in steps, of which there are at most so many.
	shortestStep   = 10 * time.Millisecond
	maxCourseSteps = 60_000
	shortestSlice  = 100 * time.Millisecond
	maxSlices      = 300
	// recoveredShare of the earlier rate must be back, for recoveredFor.
	recoveredShare = 0.9
	recoveredFor   = time.Second
)

// A course is a sale over time, for telling what each strike cost.
type course struct {
	// start and end enclose the measured window.
	start, end int64

	step  int64
	steps []step

	sliceLength time.Duration
	slices      []results.Slice
	current     results.Slice
	latency     *results.Recorder
}

// A step has its first and last sale, so that silences are timed exactly.
type step struct {
	sales       int
	first, last int64
}

func newCourse(setup Setup) *course {
	start := setup.Start + int64(setup.Warmup)
	return &course{
		start: start, end: start + int64(setup.Expected), latency: results.NewRecorder(),
		step:        int64(max(shortestStep, setup.Expected/maxCourseSteps)),
		sliceLength: max(shortestSlice, (setup.Expected/maxSlices + shortestSlice - 1).Truncate(shortestSlice)),
	}
}

func (c *course) answered(at *attempt, now int64, outcome workload.Outcome) {
	if now < c.start || now >= c.end {
		return
	}
	c.closeSlicesBefore(now)
	c.latency.Record(time.Duration(now - at.scheduled))
	if !outcome.IsAnswer() {
		c.current.Errors++
	}
	if outcome != workload.Sold {
		return
	}
	c.current.Sales++
	for int64(len(c.steps)) <= (now-c.start)/c.step {
		c.steps = append(c.steps, step{})
	}
	s := &c.steps[(now-c.start)/c.step]
	s.sales, s.first, s.last = s.sales+1, cmp.Or(s.first, now), now
}

func (c *course) closeSlicesBefore(now int64) {
	for start := time.Duration(len(c.slices)) * c.sliceLength; time.Duration(now-c.start) >= start+c.sliceLength; start += c.sliceLength {
		c.current.StartMs, c.current.LengthMs = results.Ms(start), results.Ms(c.sliceLength)
		if c.latency.Count() > 0 {
			c.current.P99Ms = c.latency.Histogram().P99Ms
			c.latency.Reset()
		}
		c.slices, c.current = append(c.slices, c.current), results.Slice{}
	}
}

// between returns the steps from the one that has `from` up to the one that has `to`.
func (c *course) between(from, to int64) []step {
	index := func(at int64) int64 { return min(max(0, (at-c.start)/c.step), int64(len(c.steps))) }
	return c.steps[index(from):max(index(from), index(to))]
}

// rate is in sales a nanosecond.
func (c *course) rate(from, to int64) float64 {
	sales := 0
	for _, s := range c.between(from, to) {
		sales += s.sales
	}
	return float64(sales) / float64(max(1, (to-c.start)/c.step-(from-c.start)/c.step)*c.step)
}

// silence is the longest time without a sale that starts between two times.
func (c *course) silence(from, until, end int64) (longest int64) {
	last := from
	for _, s := range c.between(from, end+c.step) {
		if last >= until {
			return longest
		}
		if s.last > last {
			longest, last = max(longest, s.first-last), s.last
		}
	}
	if last < until {
		longest = max(longest, end-last)
	}
	return longest
}

// recovery is the first sale from which sales go on at nearly the usual rate, with
// no more silence that the strike can have caused.
func (c *course) recovery(s strike, until, end int64, usual float64) (at int64, recovered bool) {
	for _, step := range c.between(s.began+c.step, end) {
		horizon := min(step.first+int64(recoveredFor), end)
		if until-step.first >= int64(shortestSlice) {
			horizon = min(horizon, until) // what a later strike does is its own
		}
		if step.sales > 0 && c.keepsUp(step.first, horizon, usual) &&
			float64(c.silence(step.first, min(max(horizon, s.ended), end), max(horizon, min(s.ended, end)))) < max(float64(2*shortestSlice), 10/usual) {
			return step.first, true
		}
	}
	return 0, false
}

// keepsUp looks at every stretch from the start, so that the burst which clears a
// backlog does not count before it comes.
func (c *course) keepsUp(from, to int64, usual float64) bool {
	for at := from + int64(shortestSlice); at <= to; at += int64(shortestSlice) {
		if c.rate(from, at) < recoveredShare*usual {
			return false
		}
	}
	return to-from >= int64(shortestSlice)
}

// fill writes the course of a sale that ended at end, and what its strikes cost.
func (c *course) fill(trial *results.Trial, strikes []strike, told []Strike, end int64, soldOut bool) {
	end = min(end, c.end)
	c.closeSlicesBefore(end)
	trial.Course = c.slices
	if len(strikes) == 0 {
		return
	}
	if soldOut && len(c.steps) > 0 {
		end = c.steps[len(c.steps)-1].last // the silence after the last unit is no strike's doing
	}
	// The rate before a later strike may still bear the marks of an earlier one.
	usual := c.rate(c.start, strikes[0].began)
	if strikes[0].began-c.start < int64(shortestSlice) || usual == 0 {
		usual = c.rate(c.start, end)
	}
	for _, s := range strikes {
		until := end
		if i := slices.IndexFunc(strikes, func(later strike) bool { return s.ended != 0 && later.began > s.ended }); i >= 0 {
			until = min(end, strikes[i].began)
		}
		struck := results.Strike{
			Kind: told[s.number].Kind, Text: told[s.number].Story, Server: told[s.number].Server, AtMs: results.Ms(time.Duration(s.began - c.start)),
			ForMs:     results.Ms(cmp.Or(told[s.number].Length, time.Duration(cmp.Or(s.ended, end)-s.began))),
			NoSalesMs: results.Ms(time.Duration(c.silence(s.began, until, end))),
		}
		if at, recovered := c.recovery(s, until, end, usual); recovered {
			struck.RecoveredMs = new(results.Ms(time.Duration(at - s.began)))
		}
		trial.Struck = append(trial.Struck, struck)
	}
}
