package audit

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

const (
	// Events are counted in steps, of which there are at most so many.
	shortestStep   = 10 * time.Millisecond
	maxCourseSteps = 60_000
	shortestSlice  = 100 * time.Millisecond
	maxSlices      = 300
)

// A course is a sale over time, for telling what each strike cost.
type course struct {
	// start and end enclose the measured window.
	start, end int64
	// scheduled means that buyers arrive whether or not earlier ones were answered.
	scheduled, impatient bool

	// These are counted when they end: sales, the answers that reached a waiting
	// buyer, and all attempts.
	sales, served, finished series
	// These are counted when they were due: first attempts, those of them that went
	// unserved, and retries.
	arrivals, unserved, retries series

	sliceLength time.Duration
	slices      []results.Slice
	current     results.Slice
	latency     *results.Recorder
	// offered counts the attempts that were due in each slice. A queued one is heard of much later.
	offered [maxSlices + 1]int64
}

func newCourse(setup Setup) *course {
	start := setup.Start + int64(setup.Warmup)
	empty := series{start: start, step: int64(max(shortestStep, setup.Expected/maxCourseSteps))}
	return &course{
		start: start, end: start + int64(setup.Expected), latency: results.NewRecorder(),
		scheduled: setup.OpenLoop || !setup.steady(), impatient: setup.Patience > 0,
		sales: empty, served: empty, finished: empty, arrivals: empty, unserved: empty, retries: empty,
		sliceLength: max(shortestSlice, (setup.Expected/maxSlices + shortestSlice - 1).Truncate(shortestSlice)),
	}
}

// answered takes an attempt's end. It was served if its buyer got an answer in time.
func (c *course) answered(at *attempt, now int64, outcome workload.Outcome, served bool) {
	if due := at.scheduled; due >= c.start && due < c.end {
		c.offered[min(maxSlices, time.Duration(due-c.start)/c.sliceLength)]++
		if at.retry {
			c.retries.add(due)
		} else if c.arrivals.add(due); !served {
			c.unserved.add(due)
		}
	}
	if now < c.start || now >= c.end {
		return
	}
	c.closeSlicesBefore(now)
	c.latency.Record(time.Duration(now - at.scheduled))
	c.finished.add(now)
	if served {
		c.current.Served++
		c.served.add(now)
	} else {
		c.current.Errors++
	}
	if outcome == workload.Sold {
		c.current.Sales++
		c.sales.add(now)
	}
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

// fill writes the course of a sale that ended at end, and what its strikes cost.
func (c *course) fill(trial *results.Trial, strikes []strike, told []Strike, end int64, soldOut bool) {
	end = min(end, c.end)
	c.closeSlicesBefore(end)
	for i := range c.slices {
		c.slices[i].Offered = c.offered[min(maxSlices, i)]
	}
	trial.Course = c.slices
	lastSale := end
	if n := len(c.sales.steps); soldOut && n > 0 {
		lastSale = c.sales.steps[n-1].last // the silence after the last unit is no strike's doing
	}
	for _, s := range strikes {
		// The time before a later strike may still bear the marks of an earlier one.
		after := aftermath{course: c, strike: s, calmUntil: strikes[0].began, until: end, saleEnd: end}
		if i := slices.IndexFunc(strikes, func(later strike) bool { return s.ended != 0 && later.began > s.ended }); i >= 0 {
			after.until = min(end, strikes[i].began)
		}
		struck := results.Strike{
			Kind: told[s.number].Kind, Text: told[s.number].Story, Server: told[s.number].Server, AtMs: results.Ms(time.Duration(s.began - c.start)),
			ForMs:     results.Ms(cmp.Or(told[s.number].Length, time.Duration(cmp.Or(s.ended, end)-s.began))),
			NoSalesMs: results.Ms(time.Duration(c.sales.silence(s.began, min(after.until, lastSale), lastSale))),
		}
		if at, recovered := after.recovery(); recovered {
			struck.RecoveredMs = new(results.Ms(time.Duration(at - s.began)))
		} else {
			struck.WhyNotRecovered = after.whyNot()
		}
		trial.Struck = append(trial.Struck, struck)
	}
}

// timeOf is when a strike landed, as --during counts.
func (c *course) timeOf(s strike) time.Duration { return brief(time.Duration(s.began - c.start)) }
