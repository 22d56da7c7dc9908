package audit

import (
	"fmt"
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

func near(t *testing.T, name string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > want/500 {
		t.Errorf("%s = %v, want %v", name, got, want)
	}
}

func TestARushIsTimedToItsLastSaleAndItsLastAnswer(t *testing.T) {
	var h history
	for buyer := range 100 {
		outcome := workload.SoldOut
		if buyer < 10 {
			outcome = workload.Sold
		}
		h.hold(buyer, float64(10*buyer+8), float64(10*buyer+10), outcome)
	}
	trial := h.audit(lockedSale(), rightCount(10)).Trial
	near(t, "sales/s", trial.SalesPerSec, 100)
	near(t, "seconds", trial.Seconds, 1)
	near(t, "p50", trial.Latency["all"].P50Ms, 500)
	near(t, "p99", trial.Latency["all"].P99Ms, 990)
	near(t, "sold.max", trial.Latency["sold"].MaxMs, 100)
	near(t, "hold.p50", trial.Latency["hold"].P50Ms, 2)
	near(t, "gap.p50", trial.Latency["gap"].P50Ms, 8)
	last := trial.StockCurve[len(trial.StockCurve)-1]
	if last != (results.StockPoint{AtMs: 100, Stock: 0}) {
		t.Errorf("the stock ends at %+v", last)
	}
}

func TestASteadySaleCountsTheWarmUpButDoesNotTimeIt(t *testing.T) {
	setup := Setup{Start: start, Sale: Sale{Clients: 4, Items: 1, Stock: 1000, Warmup: time.Second,
		Duration: 2 * time.Second}}
	var h history
	h.attempt(0, 0, 900, workload.Sold)
	for at := 1000.0; at < 3000; at += 100 {
		h.attempt(0, at, at+10, workload.Sold)
	}
	h.attempt(1, 0, 3500, workload.Sold) // starved throughout, and served in the drain
	trial := h.audit(setup, workload.ItemCount{Stock: 978, Orders: 22}).Trial
	near(t, "sales/s", trial.SalesPerSec, 10)
	near(t, "fairness", *trial.Fairness, 0.25)
	near(t, "max", trial.Latency["all"].MaxMs, 3500)
	var inIntervals int64
	for _, interval := range trial.Intervals {
		inIntervals += interval.Latency.Count
	}
	if trial.Attempts != 22 || trial.Latency["all"].Count != 21 || inIntervals != 21 {
		t.Errorf("%d attempts, %d timed, %d in intervals", trial.Attempts, trial.Latency["all"].Count, inIntervals)
	}
}

func TestAnOpenLoopIsTimedFromTheScheduledArrival(t *testing.T) {
	setup := Setup{Start: start, Sale: Sale{Clients: 1, Items: 1, Stock: 10, Duration: time.Second, Rate: 1}}
	var h history
	h.add(0, 1200, workload.Arrived, ms(100))
	h.add(0, 1201, workload.Answered, int64(workload.Sold))
	trial := h.audit(setup, rightCount(1)).Trial
	near(t, "p50", trial.Latency["all"].P50Ms, 1101)
	if trial.Backlog != 1 || trial.SalesPerSec != 0 {
		t.Errorf("backlog %d, %v sales a second", trial.Backlog, trial.SalesPerSec)
	}
}

func TestALatencyBeyondTheRangeStillCounts(t *testing.T) {
	r := results.NewRecorder()
	r.Record(time.Millisecond)
	r.Record(2 * results.MaxLatency)
	h := r.Histogram()
	if h.Count != 2 || h.Clamped != 1 || h.P99Ms < results.Ms(results.MaxLatency) {
		t.Errorf("got %+v", h)
	}
}

// feed is a closed loop of 100 buyers that take turns, or that all get in.
func feed(a *Auditor, from, holds int, exclusive bool) {
	at := start + int64(from)*1000
	emit := func(buyer int, step workload.Step, value int64) {
		at += 100
		a.Observe(Event{At: at, Buyer: int32(buyer % 100), Worker: int32(buyer % 4), Step: step, Value: value})
	}
	for i := from; i < from+holds; i++ {
		emit(i, workload.Arrived, at)
		emit(i, workload.Acquired, -1)
		ending := i
		if !exclusive {
			ending = i + 1 // the oldest of a hundred holders
		}
		emit(ending, workload.Wrote, int64(-i))
		emit(ending, workload.Releasing, 0)
		emit(ending, workload.Answered, int64(workload.Sold))
	}
}

func TestMemoryDoesNotGrowWithTheHistory(t *testing.T) {
	for _, exclusive := range []bool{true, false} {
		setup := lockedSale()
		setup.Duration = time.Hour
		a := New(setup)
		heap := func() int64 {
			runtime.GC()
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			return int64(stats.HeapAlloc)
		}
		feed(a, 0, 5000, exclusive)
		before := heap()
		feed(a, 5000, 50000, exclusive)
		grown := heap() - before
		if grown > 200<<10 || (a.overlaps == 0) != exclusive {
			t.Errorf("exclusive=%v: grew by %d bytes, with %d overlaps", exclusive, grown, a.overlaps)
		}
	}
}

func BenchmarkAuditOfHolds(b *testing.B) {
	for _, holds := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(holds), func(b *testing.B) {
			setup := lockedSale()
			setup.Duration = time.Hour
			for b.Loop() {
				feed(New(setup), 0, holds, true)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*holds), "ns/hold")
		})
	}
}
