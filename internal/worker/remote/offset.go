package remote

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/workload"
)

const (
	// Two clocks are taken to part by at most a nanosecond in driftOneIn: 100 ppm,
	// which covers two ordinary crystals that nothing steers.
	driftOneIn = 10_000
	// slack lets a trial's bound outlive a second or so of slow probes.
	slack = 150 * time.Microsecond
)

// A span is sure to hold this host's clock minus the coordinator's.
type span struct{ low, high int64 }

func (s span) middle() int64 { return s.low + (s.high-s.low)/2 }

// A gauge keeps what the probes have shown of the offset.
type gauge struct {
	mu    sync.Mutex
	known span
	// at is when that held, by this host's clock; zero before the first probe.
	at int64
	// jumps counts the probes that drift cannot explain, as after a host was suspended.
	jumps atomic.Int64
}

// observe takes in a probe that left at sent and was back at back, and that the
// coordinator's clock dated between the two. Neither leg is assumed to take half.
func (g *gauge) observe(sent, arrived, back int64) {
	probe := span{sent - arrived - (back-sent)/driftOneIn, back - arrived + (back-sent)/driftOneIn}
	earlier := g.during(back, back)
	both := span{max(earlier.low, probe.low), min(earlier.high, probe.high)}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.at == 0 || both.low > both.high {
		both = probe
		g.jumps.Add(1)
	}
	g.known, g.at = both, back
}

// during holds the offset for a stretch of this host's time.
func (g *gauge) during(from, until int64) span {
	g.mu.Lock()
	defer g.mu.Unlock()
	drift := max(g.at-from, until-g.at)/driftOneIn + 1
	return span{g.known.low - drift, g.known.high + drift}
}

// A steadyClock keeps the promise made at a trial's start: that its events are
// offset from the coordinator's clock, give or take bound. Allowing for all the
// drift of the longest trial would hide the overlaps of every trial, so it shifts
// the events as the probes show the drift. In a short trial it shifts nothing.
type steadyClock struct {
	gauge         *gauge
	offset, bound int64
	jumpsBefore   int64

	mu    sync.Mutex
	shift int64
	// lastRead and lastTold are the latest watermark, before and after its shift.
	lastRead, lastTold int64
	opening            int64
	// doubted means that the probes could not always vouch for the bound.
	doubted bool
	events  []audit.Event
}

func newSteadyClock(g *gauge, now int64) *steadyClock {
	known := g.during(now, now)
	half := known.high - known.middle()
	return &steadyClock{
		gauge: g, offset: known.middle(), bound: half + half/2 + int64(slack), jumpsBefore: g.jumps.Load(),
		lastRead: now, lastTold: math.MinInt64,
	}
}

// open turns the common start into a reading of this host's clock.
func (c *steadyClock) open(at int64) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.opening = at
	return at + c.shift
}

const doubtWarning = "a worker's clock could not always be followed within its stated error, as its host or network " +
	"stalled: a brief overlap may not be real; give the workers more processor time"

// correct shifts a report's times. They stay in order, and after the opening.
func (c *steadyClock) correct(report *wire.Report) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.steer(c.gauge.during(c.lastRead, report.Watermark), len(report.Events) > 0)
	if c.shift != 0 || c.lastTold > c.lastRead {
		if c.events, err = wire.DecodeEvents(c.events[:0], report.Events, 0, c.shift); err != nil {
			return err
		}
		report.Events = report.Events[:0]
		for _, e := range c.events {
			if e.Step == workload.Arrived {
				e.Value = max(e.Value, c.opening)
				e.At = max(e.At, e.Value)
			}
			c.lastTold = max(c.lastTold, e.At)
			e.At = c.lastTold
			report.Events = wire.AppendEvent(report.Events, e)
		}
	}
	c.lastRead = report.Watermark
	c.lastTold = max(c.lastTold, report.Watermark-c.shift)
	report.Watermark = c.lastTold
	if report.Done != nil && c.doubted {
		report.Done.Warnings = append(report.Done.Warnings, doubtWarning)
	}
	return nil
}

// steer moves the shift as little as keeps every possible offset within the bound.
func (c *steadyClock) steer(known span, matters bool) {
	low, high := known.high-c.bound, known.low+c.bound
	if low > high {
		low, high = known.middle(), known.middle()
		c.doubted = c.doubted || matters && c.opening != 0
	}
	c.doubted = c.doubted || c.gauge.jumps.Load() > c.jumpsBefore
	c.shift = min(max(c.offset+c.shift, low), high) - c.offset
}
