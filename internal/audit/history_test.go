package audit

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockbench/lockbench/workload"
)

// start is far from zero, as a real clock's reading is.
const start = int64(time.Hour)

func ms(n float64) int64 { return start + int64(n*1e6) }

func lockedSale() Setup {
	return Setup{Start: start, Sale: Sale{Clients: 100, Clicks: 1, Items: 1, Stock: 10}, Locked: true,
		Lease: time.Second, Expires: true}
}

// A history is built in any order. Each buyer has a process of its own.
type history []Event

func (h *history) add(buyer int, at float64, step workload.Step, value int64) {
	*h = append(*h, Event{At: ms(at), Buyer: int32(buyer), Worker: int32(buyer), Step: step, Value: value})
}

// hold is an attempt that has the lock between two times and ends in an outcome.
func (h *history) hold(buyer int, from, to float64, outcome workload.Outcome) {
	h.add(buyer, 0, workload.Arrived, start)
	h.add(buyer, from, workload.Acquired, -1)
	h.add(buyer, to, workload.Releasing, 0)
	h.add(buyer, to, workload.Answered, int64(outcome))
}

func (h *history) attempt(buyer int, from, to float64, outcome workload.Outcome) {
	h.add(buyer, from, workload.Arrived, ms(from))
	h.add(buyer, to, workload.Answered, int64(outcome))
}

func (h *history) stall(worker int, from, to float64) {
	h.add(worker, from, StallBegan, 0)
	h.add(worker, to, StallEnded, ms(to)-ms(from))
}

func (h history) observe(setup Setup) *Auditor {
	a := New(setup)
	for _, e := range slices.SortedStableFunc(slices.Values(h),
		func(x, y Event) int { return cmp.Compare(x.At, y.At) }) {
		a.Advance(e.At)
		a.Observe(e)
	}
	return a
}

func (h history) audit(setup Setup, counts ...workload.ItemCount) Findings {
	a := h.observe(setup)
	return a.Finish(Ending{End: a.now, Counts: counts})
}

// rightCount is that of a sale of ten units that went well.
func rightCount(orders int64) workload.ItemCount {
	return workload.ItemCount{Stock: 10 - orders, Orders: orders}
}
