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

	sliceLength int64
	// p99s has one for each slice that is over, and latency is of the slice after them.
	p99s    []float64
	latency *results.Recorder
}

func newCourse(setup Setup) *course {
	start := setup.Start + int64(setup.Warmup)
	empty := series{start: start, step: int64(max(shortestStep, setup.Length()/maxCourseSteps))}
	return &course{
		start: start, end: start + int64(setup.Length()), latency: results.NewRecorder(),
		scheduled: setup.Rate > 0 || !setup.steady(), impatient: setup.Patience > 0,
		sales: empty, served: empty, finished: empty, arrivals: empty, unserved: empty, retries: empty,
		sliceLength: int64(stretchOf(setup, shortestSlice, maxSlices)),
	}
}

// answered takes an attempt's end. It was served if its buyer got an answer in time.
func (c *course) answered(at *attempt, now int64, outcome workload.Outcome, served bool) {
	due := at.scheduled
	if due >= c.start && due < c.end {
		if at.retry {
			c.retries.add(due)
		} else {
			c.arrivals.add(due)
			if !served {
				c.unserved.add(due)
			}
		}
	}
	if now < c.start || now >= c.end {
		return
	}
	c.closeSlicesBefore(now)
	c.latency.Record(time.Duration(now - at.scheduled))
	c.finished.add(now)
	if served {
		c.served.add(now)
	}
	if outcome == workload.Sold {
		c.sales.add(now)
	}
}

func (c *course) closeSlicesBefore(now int64) {
	for int64(len(c.p99s)) < (now-c.start)/c.sliceLength {
		c.p99s = append(c.p99s, c.latency.Histogram().P99Ms)
		c.latency.Reset()
	}
}

// fill writes the course of a sale that ended at end, and what its strikes cost.
func (c *course) fill(trial *results.Trial, strikes []strike, told []Strike, end int64, soldOut bool) {
	end = min(end, c.end)
	c.closeSlicesBefore(end)
	for i, p99 := range c.p99s {
		from := c.start + int64(i)*c.sliceLength
		in := func(s series) int64 { return int64(s.count(from, from+c.sliceLength)) }
		trial.Course = append(trial.Course, results.Slice{
			StartMs: inMs(from - c.start), LengthMs: inMs(c.sliceLength), Sales: in(c.sales), P99Ms: p99,
			Offered: in(c.arrivals) + in(c.retries), Served: in(c.served), Errors: in(c.finished) - in(c.served),
		})
	}
	lastSale := end
	n := len(c.sales.steps)
	if soldOut && n > 0 {
		lastSale = c.sales.steps[n-1].last // the silence after the last unit is no strike's doing
	}
	for _, s := range strikes {
		// The time before a later strike may still bear the marks of an earlier one.
		after := aftermath{course: c, strike: s, calmUntil: strikes[0].began, until: end, saleEnd: end}
		i := slices.IndexFunc(strikes, func(later strike) bool { return s.ended != 0 && later.began > s.ended })
		if i >= 0 {
			after.until = min(end, strikes[i].began)
		}
		record := told[s.number]
		struck := results.Strike{
			Kind: record.Kind, Text: record.Story, Server: record.Server, AtMs: inMs(s.began - c.start),
			ForMs:     inMs(cmp.Or(int64(record.Length), cmp.Or(s.ended, end)-s.began)),
			NoSalesMs: inMs(c.sales.silence(s.began, min(after.until, lastSale), lastSale)),
		}
		if at, recovered := after.recovery(); recovered {
			struck.RecoveredMs = new(inMs(at - s.began))
		} else {
			struck.WhyNotRecovered = after.whyNot()
		}
		trial.Struck = append(trial.Struck, struck)
	}
}

// timeOf is when a strike landed, as --during counts.
func (c *course) timeOf(s strike) time.Duration { return brief(time.Duration(s.began - c.start)) }
