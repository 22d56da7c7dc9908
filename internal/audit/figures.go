package audit

import (
	"time"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

// The series are bounded, so that a long trial saves no more than a short one.
const (
	maxIntervals   = 600
	maxStockPoints = 256
)

// figures gathers the speeds. Only what falls after the warm-up counts.
type figures struct {
	setup Setup
	// windowStart is when measuring begins. Unless hasPrelude is set nothing comes
	// before it, whatever a remote worker's clock makes of the start.
	windowStart int64
	hasPrelude  bool

	all, sold, wait, hold, gap, work, lag, readers, writers *results.Recorder

	sales, answers, served int64 // inside the window
	lastSale, lastAnswer   int64
	turnsByBuyer           []int64
	backlog                int64
	// busy is the time that attempts took from their real start, and lockWait the
	// part of it spent waiting for the lock.
	busy, lockWait time.Duration

	intervalLength time.Duration
	intervals      []results.Interval
	current        *results.Recorder
	currentSales   int64

	unitsSold   int64
	stockStride int64
	stockCurve  []results.StockPoint
	lastStock   results.StockPoint
}

func newFigures(setup Setup) figures {
	f := figures{setup: setup}
	if setup.steady() && !setup.OpenLoop && !setup.impatient() {
		f.turnsByBuyer = make([]int64, setup.Buyers)
	}
	for _, r := range []**results.Recorder{&f.all, &f.sold, &f.wait, &f.hold, &f.gap, &f.work, &f.lag, &f.readers, &f.writers, &f.current} {
		*r = results.NewRecorder()
	}
	f.intervalLength = max(time.Second, (setup.Expected/maxIntervals + time.Second - 1).Truncate(time.Second))
	f.openAt(setup.Start)
	f.hasPrelude = setup.Warmup > 0
	if setup.Fault && setup.steady() {
		f.windowStart, f.hasPrelude = Ended/2, true // until the fault is over
	}
	f.stockStride = 1
	f.stockCurve = []results.StockPoint{{Stock: setup.Stock * int64(setup.Items)}}
	return f
}

func (f *figures) openAt(start int64) { f.windowStart = start + int64(f.setup.Warmup) }

func (f *figures) windowEnd() int64 { return f.windowStart + int64(f.setup.Duration) }

// measured tells whether something that happens to an attempt now counts. An
// open loop measures the arrivals of its window. A closed loop measures what
// happens in it, or a buyer starved since the warm-up would never be seen.
func (f *figures) measured(at *attempt, now int64) bool {
	if f.setup.OpenLoop {
		now = at.scheduled
	}
	return !f.hasPrelude || now >= f.windowStart
}

func (f *figures) acquired(at *attempt, wasFree bool) {
	if !f.measured(at, at.acquired) {
		return
	}
	f.wait.Record(time.Duration(at.acquired - at.scheduled))
	if wasFree && at.started < at.lock.lastEnd {
		f.gap.Record(time.Duration(at.acquired - at.lock.lastEnd))
	}
}

func (f *figures) held(at *attempt) {
	if f.measured(at, at.ended) {
		f.hold.Record(time.Duration(at.ended - at.acquired))
	}
}

func (f *figures) worked(at *attempt, e Event) {
	if f.measured(at, e.At) {
		f.work.Record(time.Duration(e.Value))
	}
}

func (f *figures) answered(at *attempt, now int64, outcome workload.Outcome, served bool) {
	sold := outcome == workload.Sold
	f.lastAnswer = now
	f.busy += time.Duration(now - at.started)
	if at.acquired != 0 {
		f.lockWait += time.Duration(at.acquired - at.started)
	} else if f.setup.Locked {
		f.lockWait += time.Duration(now - at.started)
	}
	if sold {
		f.lastSale = now
		f.plotStock(now)
	}
	if f.hasPrelude && now < f.windowStart {
		return
	}

	f.closeIntervalsBefore(now)
	if sold {
		f.currentSales++
	}
	if !f.setup.steady() || now < f.windowEnd() {
		f.countInWindow(at, sold, served)
	} else if f.setup.OpenLoop {
		f.backlog++
	}
	if f.measured(at, now) && !at.untimed {
		latency := time.Duration(now - at.scheduled)
		f.all.Record(latency)
		f.current.Record(latency)
		if sold {
			f.sold.Record(latency)
		}
		if at.reads {
			f.readers.Record(latency)
		} else if f.setup.Readers {
			f.writers.Record(latency)
		}
		if f.setup.OpenLoop || !f.setup.steady() {
			f.lag.Record(time.Duration(at.started - at.scheduled))
		}
	}
}

func (f *figures) countInWindow(at *attempt, sold, served bool) {
	f.answers++
	if served {
		f.served++
	}
	if sold {
		f.sales++
	}
	// Chance decides who reads and who buys, so a read counts as a turn too.
	if (sold || at.reads && served) && int(at.buyer) < len(f.turnsByBuyer) {
		f.turnsByBuyer[at.buyer]++
	}
}

func (f *figures) intervalStart() time.Duration {
	return time.Duration(len(f.intervals)) * f.intervalLength
}

func (f *figures) closeIntervalsBefore(now int64) {
	for time.Duration(now-f.windowStart) >= f.intervalStart()+f.intervalLength {
		f.closeInterval(f.intervalLength)
	}
}

func (f *figures) closeInterval(length time.Duration) {
	f.intervals = append(f.intervals, results.Interval{
		StartS: f.intervalStart().Seconds(), Seconds: length.Seconds(), Sales: f.currentSales, Latency: f.current.Histogram(),
	})
	f.current.Reset()
	f.currentSales = 0
}

// plotStock keeps every stride-th sale, and doubles the stride when it has too many.
func (f *figures) plotStock(now int64) {
	if f.setup.Unlimited {
		return
	}
	f.unitsSold++
	f.lastStock = results.StockPoint{AtMs: f.setup.sinceStartMs(now), Stock: f.stockCurve[0].Stock - f.unitsSold}
	if f.unitsSold%f.stockStride != 0 {
		return
	}
	if f.stockCurve = append(f.stockCurve, f.lastStock); len(f.stockCurve) > maxStockPoints {
		for i := 0; i < len(f.stockCurve); i += 2 {
			f.stockCurve[i/2] = f.stockCurve[i]
		}
		f.stockCurve = f.stockCurve[:maxStockPoints/2+1]
		f.stockStride *= 2
	}
}

// fill writes the speeds into a trial that ended at end.
func (f *figures) fill(trial *results.Trial, end int64) {
	if f.setup.steady() {
		window := time.Duration(min(end, f.windowEnd()) - f.windowStart)
		trial.Seconds = max(0, window.Seconds())
		trial.SalesPerSec, trial.AnswersPerSec = perSecond(f.sales, window), perSecond(f.answers, window)
	} else {
		trial.Seconds = max(0, time.Duration(f.lastAnswer-f.setup.Start).Seconds())
		trial.SalesPerSec = perSecond(f.sales, time.Duration(f.lastSale-f.setup.Start))
		trial.AnswersPerSec = perSecond(f.answers, time.Duration(f.lastAnswer-f.setup.Start))
	}
	trial.GoodputPerSec = new(trial.AnswersPerSec * float64(f.served) / float64(max(1, f.answers)))
	if f.turnsByBuyer != nil && f.sales > 0 {
		trial.Fairness = new(jain(f.turnsByBuyer))
	}
	trial.Backlog = f.backlog

	trial.Latency = map[string]results.Histogram{results.LatencyAll: f.all.Histogram(), results.LatencySold: f.sold.Histogram()}
	if f.setup.Locked {
		trial.Latency[results.LatencyWait], trial.Latency[results.LatencyHold] = f.wait.Histogram(), f.hold.Histogram()
	}
	for name, r := range map[string]*results.Recorder{
		results.LatencyGap: f.gap, results.LatencyWork: f.work, results.LatencyLag: f.lag, results.LatencyReaders: f.readers, results.LatencyWriters: f.writers,
	} {
		if r.Count() > 0 {
			trial.Latency[name] = r.Histogram()
		}
	}

	if f.current.Count() > 0 || f.currentSales > 0 {
		f.closeInterval(max(time.Microsecond, time.Duration(f.lastAnswer-f.windowStart)-f.intervalStart()))
	}
	trial.Intervals = append([]results.Interval{}, f.intervals...)
	if !f.setup.Unlimited {
		trial.StockCurve = f.stockCurve
		if f.unitsSold%f.stockStride != 0 {
			trial.StockCurve = append(trial.StockCurve, f.lastStock)
		}
	}
}

func perSecond(n int64, over time.Duration) float64 {
	if over <= 0 {
		return 0
	}
	return float64(n) / over.Seconds()
}

// jain is 1 when all shares are equal, and 1/n when one has everything.
func jain(shares []int64) float64 {
	var sum, squares float64
	for _, share := range shares {
		sum += float64(share)
		squares += float64(share) * float64(share)
	}
	return sum * sum / (float64(len(shares)) * squares)
}
