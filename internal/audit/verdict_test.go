package audit

import (
	"reflect"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

func twoSales() (h history) {
	h.hold(0, 1, 2, workload.Sold)
	h.hold(1, 3, 4, workload.Sold)
	return h
}

func TestVerdicts(t *testing.T) {
	asFault := func(s *Setup) { s.Fault = true }
	struck := func(h *history) {
		h.add(0, 0, FaultBegan, 0)
		h.add(0, 1.5, Struck, 0)
		h.add(0, 2.5, FaultOver, ms(2.5))
	}
	for name, c := range map[string]struct {
		setup    func(*Setup)
		more     func(*history)
		counts   workload.ItemCount
		want     results.Verdict
		evidence string
	}{
		"all is well": {counts: rightCount(2), want: results.Safe},
		"an update is lost": {counts: workload.ItemCount{Stock: 9, Orders: 2}, want: results.Unsafe,
			evidence: "1 update lost"},
		"stock vanishes": {counts: workload.ItemCount{Stock: 7, Orders: 2}, want: results.Unsafe,
			evidence: "1 unit leaked"},
		"a person buys twice": {counts: workload.ItemCount{Stock: 8, Orders: 2, Duplicates: 1},
			want: results.Unsafe, evidence: "duplicate"},
		"an order nobody knew of": {counts: rightCount(3), want: results.Unsafe, evidence: "1 order stored though"},
		"a sale with no order":    {counts: rightCount(1), want: results.Inconclusive, evidence: "the store lost data"},
		"oversold": {
			setup: func(s *Setup) { s.Stock = 1 }, counts: workload.ItemCount{Stock: -1, Orders: 2},
			want: results.Unsafe, evidence: "1 unit oversold",
		},
		"an overlap that did no harm": {
			more: func(h *history) { h.hold(2, 3.5, 5, workload.SoldOut) }, counts: rightCount(2),
			want: results.Overlap, evidence: "B had held the lock",
		},
		"a lost update outranks an unanswered write": {
			more:   func(h *history) { h.hold(2, 5, 6, workload.Unknown) },
			counts: workload.ItemCount{Stock: 9, Orders: 2}, want: results.Unsafe,
		},
		"fences refused for no reason": {
			more: func(h *history) { h.add(1, 3.5, workload.FenceRefused, 1) }, counts: rightCount(2),
			want: results.Inconclusive, evidence: "fencing token",
		},
		"a holder refused by its own lock": {
			more: func(h *history) { h.add(1, 3.5, workload.ReentryRefused, 0) }, counts: rightCount(2),
			want: results.Stuck,
		},
		"a fault that struck": {setup: asFault, more: struck, counts: rightCount(2), want: results.Safe},
		"a fault that never struck": {setup: asFault, counts: rightCount(2), want: results.Inconclusive,
			evidence: "never struck"},
		"nobody got in after the fault": {
			setup: asFault, more: func(h *history) {
				h.add(0, 0, FaultBegan, 0)
				h.add(0, 3.5, Struck, 0)
				h.add(0, 5,
					FaultOver, 0)
			},
			counts: rightCount(2), want: results.Inconclusive, evidence: "nobody got the lock",
		},
		"a stall voids a fault trial": {
			setup: asFault, more: func(h *history) { struck(h); h.stall(1, 10, 400) }, counts: rightCount(2),
			want: results.Inconclusive, evidence: "stalled",
		},
		"the fault's own pause does not": {
			setup:  asFault,
			more:   func(h *history) { struck(h); h.add(0, 1.5, Struck, int64(Paused)); h.stall(0, 2, 2000) },
			counts: rightCount(2), want: results.Safe,
		},
		"a second holder that outlasts its lease does": {
			setup: asFault, more: func(h *history) { struck(h); h.hold(2, 5, 1100, workload.SoldOut) },
			counts: rightCount(2), want: results.Inconclusive, evidence: "its own lease",
		},
	} {
		t.Run(name, func(t *testing.T) {
			setup, h := lockedSale(), twoSales()
			if c.setup != nil {
				c.setup(&setup)
			}
			if c.more != nil {
				c.more(&h)
			}
			trial := h.audit(setup, c.counts).Trial
			if trial.Verdict != c.want || !strings.Contains(trial.Evidence, c.evidence) {
				t.Errorf("got %s (%s), want %s (%s)", trial.Verdict, trial.Evidence, c.want, c.evidence)
			}
			again := h.audit(setup, c.counts).Trial
			if !reflect.DeepEqual(trial, again) {
				t.Error("the same history gave two results")
			}
		})
	}
}

func TestNoSaleAndAnUnreadStoreAreNeverSafe(t *testing.T) {
	var h history
	h.hold(0, 1, 2, workload.SoldOut)
	if got := h.audit(lockedSale(), rightCount(0)).Verdict; got != results.Inconclusive {
		t.Errorf("no sale: %s", got)
	}
	got := twoSales().audit(lockedSale()).Verdict
	if got != results.Inconclusive {
		t.Errorf("no counts: %s", got)
	}
}

func TestOneItemsSurplusDoesNotHideAnothersOversell(t *testing.T) {
	setup := lockedSale()
	setup.Items = 2
	setup.Stock = 1
	trial := twoSales().audit(setup, workload.ItemCount{Stock: 0, Orders: 2}, workload.ItemCount{Stock: 1}).Trial
	if *trial.Oversold != 1 || *trial.LostUpdates != 1 {
		t.Errorf("oversold %d, lost %d", *trial.Oversold, *trial.LostUpdates)
	}
}

func TestUndersoldCountsPeopleNotClicks(t *testing.T) {
	setup, h := lockedSale(), history{}
	setup.Clicks = 2
	h.hold(0, 1, 2, workload.Sold)
	for buyer := 1; buyer < 6; buyer++ {
		h.attempt(buyer, 1, 1.5, workload.GaveUp)
	}
	trial := h.audit(setup, rightCount(1)).Trial
	if trial.Unserved != 5 || *trial.Undersold != 2 {
		t.Errorf("unserved %d, undersold %d", trial.Unserved, *trial.Undersold)
	}
}

func TestStuck(t *testing.T) {
	refusals := func(every float64) func(*history) {
		return func(h *history) {
			for at := 10.0; at < 5000; at += every {
				h.attempt(2, at, at+1, workload.GaveUp)
			}
		}
	}
	for name, c := range map[string]struct {
		more func(*history)
		want bool
	}{
		"waiting on a free lock":       {func(h *history) { h.attempt(2, 10, 2100, workload.GaveUp) }, true},
		"waiting, but not long enough": {func(h *history) { h.attempt(2, 10, 1900, workload.GaveUp) }, false},
		"refused again and again":      {refusals(100), true},
		"refused now and then":         {refusals(1500), false},
		"waiting behind a holder": {func(h *history) {
			h.hold(3, 5, 4000, workload.SoldOut)
			h.attempt(2, 10, 3000, workload.GaveUp)
		}, false},
		"waiting through an outage": {func(h *history) {
			h.stall(NoWorker, 100, 2500)
			h.attempt(2, 10, 3000, workload.GaveUp)
		}, false},
		"waiting long after one": {func(h *history) {
			h.stall(NoWorker, 100, 500)
			h.attempt(2, 10, 3000, workload.GaveUp)
		}, true},
	} {
		h := twoSales()
		c.more(&h)
		got := h.audit(lockedSale(), rightCount(2)).Trial
		if (got.Verdict == results.Stuck) != c.want {
			t.Errorf("%s: got %s (%s)", name, got.Verdict, got.Evidence)
		}
	}
}

func TestASaleInWhichNobodyCompetedIsNotSafe(t *testing.T) {
	type attempt struct {
		due, from, to float64
		outcome       workload.Outcome
	}
	for name, c := range map[string]struct {
		attempts           []attempt
		uncontested, again bool
	}{
		"one after another": {[]attempt{{0, 0, 1, workload.Sold}, {2, 2, 3, workload.Sold}}, true, false},
		"only the refused met": {[]attempt{{0, 0, 1, workload.Sold}, {2, 2, 3, workload.Sold},
			{4, 4, 6, workload.SoldOut}, {5, 5, 7, workload.SoldOut}}, true, true},
		"a rush missed by chance": {[]attempt{{0, 0, 1, workload.Sold}, {0, 2, 3, workload.Sold}}, true, true},
		"one came during another": {[]attempt{{0, 0, 3, workload.Sold}, {1, 1, 2, workload.GaveUp},
			{4, 4, 5, workload.Sold}}, false, false},
	} {
		var h history
		for buyer, at := range c.attempts {
			h.add(buyer, at.from, workload.Arrived, ms(at.due))
			h.add(buyer, at.to, workload.Answered, int64(at.outcome))
		}
		got := h.audit(Setup{Start: start, Sale: Sale{Clients: 9, Items: 1, Stock: 10}}, rightCount(2))
		if (got.Verdict == results.Inconclusive) != c.uncontested || got.Uncontested != c.uncontested ||
			got.Void != c.again {
			t.Errorf("%s: got %s (%s), void %v", name, got.Verdict, got.Evidence, got.Void)
		}
	}
}

func TestARushThatOneProcessWonBeforeAnySecondClickIsRunAgain(t *testing.T) {
	var h history
	h.attempt(0, 0, 2, workload.Sold)
	h.attempt(2, 0, 2, workload.Sold)
	h.attempt(1, 0, 5, workload.SoldOut)
	setup := Setup{Start: start, Sale: Sale{Clients: 6, Clicks: 2, Items: 1, Stock: 2}}
	got := h.audit(setup, workload.ItemCount{Orders: 2})
	if got.Verdict != results.Inconclusive || !strings.Contains(got.Evidence, "asked again") || !got.Void {
		t.Errorf("got %s (%s), void %v", got.Verdict, got.Evidence, got.Void)
	}
}

func TestAPromiseThatAGuardedWriteRefusedIsALostOrder(t *testing.T) {
	setup := lockedSale()
	setup.Stock = 1
	setup.GuardedWrite = true
	got := twoSales().audit(setup, workload.ItemCount{Orders: 1}).Trial
	if got.Verdict != results.Unsafe || *got.Oversold != 0 || *got.LostOrders != 1 {
		t.Errorf("got %s (%s)", got.Verdict, got.Evidence)
	}
}
