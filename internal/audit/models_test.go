package audit

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lockbench/lockbench/internal/audit/lockmodel"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

func saleUnder(model lockmodel.Model) Setup {
	setup := lockedSale()
	setup.Model = model
	return setup
}

func (h *history) read(buyer int, from, to float64) {
	h.add(buyer, 0, workload.Looking, 0)
	h.hold(buyer, from, to, workload.Looked)
}

func TestAnOverlapIsAHoldThatTheModelDoesNotAdmit(t *testing.T) {
	type hold struct {
		from, to int
		reads    bool
	}
	rapid.Check(t, func(t *rapid.T) {
		model := rapid.SampledFrom([]lockmodel.Model{{}, {Permits: 2}, {Permits: 3}, {ReadWrite: true}}).Draw(t,
			"model")
		var h history
		var holds []hold
		for buyer := range rapid.IntRange(1, 12).Draw(t, "holds") {
			from := rapid.IntRange(1, 20).Draw(t, "from")
			next := hold{from, from + rapid.IntRange(1, 8).Draw(t, "length"), rapid.Bool().Draw(t, "reads")}
			holds = append(holds, next)
			if next.reads {
				h.read(buyer, float64(next.from), float64(next.to))
			} else {
				h.hold(buyer, float64(next.from), float64(next.to), workload.SoldOut)
			}
		}
		var want int64
		for i, later := range holds {
			var found lockmodel.Holders
			for j, other := range holds {
				if (other.from < later.from || other.from == later.from && j < i) && other.to > later.from {
					found = found.With(other.reads)
				}
			}
			if !model.Admits(found, later.reads) {
				want++
			}
		}
		got := h.observe(saleUnder(model)).overlaps
		if got != want {
			t.Fatalf("%d overlaps under %s, want %d", got, model, want)
		}
	})
}

func TestVerdictsUnderLocksWithSeveralHolders(t *testing.T) {
	semaphore := saleUnder(lockmodel.Model{Permits: 2})
	readWrite := saleUnder(lockmodel.Model{ReadWrite: true})
	remote, unlocked := semaphore, lockedSale()
	remote.ClockErrors = []time.Duration{0, 2 * time.Millisecond, 0}
	unlocked.Locked = false
	unlocked.Readers = 0.5
	for name, c := range map[string]struct {
		setup    Setup
		play     func(h *history)
		verdict  results.Verdict
		evidence string
	}{
		"a full semaphore": {semaphore, func(h *history) {
			h.hold(1, 1, 4, workload.SoldOut)
			h.hold(2, 5, 8, workload.SoldOut)
		}, results.Safe, ""},
		"a semaphore that was never full": {semaphore, func(h *history) {
			h.hold(1, 1, 4, workload.SoldOut)
		}, results.Inconclusive, "never had to refuse anyone"},
		"a holder too many": {semaphore, func(h *history) {
			h.hold(1, 1, 6, workload.SoldOut)
			h.hold(2, 5, 8, workload.SoldOut)
		}, results.Overlap, "though all 2 permits were taken; the store's conditional decrement"},
		"a holder too many, within the error of a clock": {remote, func(h *history) {
			h.hold(1, 4, 20, workload.SoldOut)
			h.hold(2, 9, 20, workload.SoldOut)
		}, results.Safe, ""},
		"a rival beside one who has all permits": {semaphore, func(h *history) {
			h.hold(1, 1, 6, workload.SoldOut)
			h.add(1, 0.5, workload.Filled, 1)
		}, results.Overlap, "though all 2 permits were taken"},
		"a writer beside a reader": {readWrite, func(h *history) {
			h.read(1, 1, 3)
		}, results.Overlap, "to write, though B was still reading"},
		"one buyer among readers": {unlocked, func(h *history) {
			h.add(1, 0, workload.Looking, 0)
			h.attempt(1, 0, 9, workload.Looked)
		}, results.Inconclusive, "no two attempts to buy competed"},
	} {
		var h history
		h.hold(0, 2, 10, workload.Sold)
		c.play(&h)
		got := h.audit(c.setup, rightCount(1)).Trial
		if got.Verdict != c.verdict || !strings.Contains(got.Evidence, c.evidence) {
			t.Errorf("%s: %s (%s), want %s (%s)", name, got.Verdict, got.Evidence, c.verdict, c.evidence)
		}
	}
}

func TestALoneAcquireSettlesWhetherABusyCrowdIsStuck(t *testing.T) {
	for refused, want := range map[bool]results.Verdict{true: results.Stuck, false: results.Inconclusive} {
		var h history
		for buyer := range 100 {
			h.attempt(buyer, 0, 3000, workload.GaveUp)
		}
		a := h.observe(lockedSale())
		got := a.Finish(Ending{End: a.now, Counts: []workload.ItemCount{rightCount(0)}, WorkerCores: 1,
			RefusedAlone: refused}).Trial
		if got.Verdict != want {
			t.Errorf("refused alone %v: %s (%s)", refused, got.Verdict, got.Evidence)
		}
	}
}
