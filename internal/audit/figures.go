package audit

import (
	"cmp"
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
	Setup
	// windowStart is when measuring begins. Unless hasPrelude is set nothing comes
	// before it, whatever a remote worker's clock makes of the start.
	windowStart int64
	hasPrelude  bool

	// latency has the histograms of results.Trial.
	latency map[string]*results.Recorder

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
	f := figures{
		Setup: setup, hasPrelude: setup.Warmup > 0, latency: map[string]*results.Recorder{},
		intervalLength: stretchOf(setup, time.Second, maxIntervals), current: results.NewRecorder(),
		stockStride: 1, stockCurve: []results.StockPoint{{Stock: setup.Stock * int64(setup.Items)}},
	}
	if setup.steady() && setup.Rate == 0 && !setup.Impatient() {
		f.turnsByBuyer = make([]int64, setup.Clients)
	}
	f.openAt(setup.Start)
	if setup.Fault && setup.steady() {
		f.hasPrelude = true
		f.windowStart = Ended / 2 // until the fault is over
	}
	return f
}

// stretchOf is the least multiple of a unit that cuts the sale into so many stretches at most.
func stretchOf(setup Setup, unit, most time.Duration) time.Duration {
	return max(unit, (setup.Length()/most + unit - 1).Truncate(unit))
}

func (f *figures) openAt(start int64) { f.windowStart = start + int64(f.Warmup) }

func (f *figures) windowEnd() int64 { return f.windowStart + int64(f.Duration) }

// record adds a time that ends now to a histogram, if it counts. An open loop measures
// the arrivals of its window. A closed loop measures what happens in it, or a buyer
// starved since the warm-up would never be seen.
func (f *figures) record(name string, at *attempt, now, nanoseconds int64) (counts bool) {
	if f.Rate > 0 {
		now = at.scheduled - at.paused
	}
	if f.hasPrelude && now < f.windowStart {
		return false
	}
	if f.latency[name] == nil {
		f.latency[name] = results.NewRecorder()
	}
	f.latency[name].Record(time.Duration(nanoseconds))
	return true
}

func (f *figures) answered(at *attempt, now int64, outcome workload.Outcome, served bool) {
	sold := outcome == workload.Sold
	f.lastAnswer = now
	f.busy += time.Duration(now - at.started)
	if f.Locked {
		f.lockWait += time.Duration(cmp.Or(at.acquired, now) - at.started)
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
	// An open loop's rates are those of its arrivals, so a buyer who pauses past the window is no backlog.
	ended := now
	if f.Rate > 0 {
		ended -= at.paused
	}
	switch {
	case f.hasPrelude && ended < f.windowStart:
	case !f.steady() || ended < f.windowEnd():
		f.countInWindow(at, sold, served)
	case f.Rate > 0:
		f.backlog++
	}
	latency := now - at.scheduled
	if at.untimed || !f.record(results.LatencyAll, at, now, latency) {
		return
	}
	f.current.Record(time.Duration(latency))
	if sold {
		f.record(results.LatencySold, at, now, latency)
	}
	if at.reads {
		f.record(results.LatencyReaders, at, now, latency)
	} else if f.Readers > 0 {
		f.record(results.LatencyWriters, at, now, latency)
	}
	if f.Rate > 0 || !f.steady() {
		f.record(results.LatencyLag, at, now, at.started-at.scheduled)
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
		StartS: f.intervalStart().Seconds(), Seconds: length.Seconds(), Sales: f.currentSales,
		Latency: f.current.Histogram(),
	})
	f.current.Reset()
	f.currentSales = 0
}

// plotStock keeps every stride-th sale, and doubles the stride when it has too many.
func (f *figures) plotStock(now int64) {
	if f.Stock == 0 {
		return
	}
	f.unitsSold++
	f.lastStock = results.StockPoint{AtMs: inMs(now - f.Start), Stock: f.stockCurve[0].Stock - f.unitsSold}
	if f.unitsSold%f.stockStride != 0 {
		return
	}
	f.stockCurve = append(f.stockCurve, f.lastStock)
	if len(f.stockCurve) > maxStockPoints {
		for i := 0; i < len(f.stockCurve); i += 2 {
			f.stockCurve[i/2] = f.stockCurve[i]
		}
		f.stockCurve = f.stockCurve[:maxStockPoints/2+1]
		f.stockStride *= 2
	}
}

// fill writes the speeds into a trial that ended at end.
func (f *figures) fill(trial *results.Trial, end int64) {
	// A rush has no window, so each of its rates is taken up to its last event.
	window := f.sinceStart(f.lastAnswer)
	selling := f.sinceStart(f.lastSale)
	if f.steady() {
		window = time.Duration(min(end, f.windowEnd()) - f.windowStart)
		selling = window
	}
	trial.Seconds = max(0, window.Seconds())
	trial.SalesPerSec = perSecond(f.sales, selling)
	trial.AnswersPerSec = perSecond(f.answers, window)
	trial.GoodputPerSec = new(perSecond(f.served, window))
	if f.turnsByBuyer != nil && f.sales > 0 {
		trial.Fairness = new(jain(f.turnsByBuyer))
	}
	trial.Backlog = f.backlog

	none := results.NewRecorder().Histogram()
	trial.Latency = map[string]results.Histogram{results.LatencyAll: none, results.LatencySold: none}
	if f.Locked {
		trial.Latency[results.LatencyWait] = none
		trial.Latency[results.LatencyHold] = none
	}
	for name, r := range f.latency {
		trial.Latency[name] = r.Histogram()
	}
	if f.current.Count() > 0 || f.currentSales > 0 {
		f.closeInterval(max(time.Microsecond, time.Duration(f.lastAnswer-f.windowStart)-f.intervalStart()))
	}
	trial.Intervals = append([]results.Interval{}, f.intervals...)
	if f.Stock > 0 {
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

func inMs(nanoseconds int64) float64 { return float64(nanoseconds) / 1e6 }
