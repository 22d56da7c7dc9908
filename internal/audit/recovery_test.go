package audit

import (
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

// openSale audits 10 s of an open loop with a buyer every 10 ms and a strike from 2 s to
// 3 s. Fate gives each buyer's latency in milliseconds, and outcome.
func openSale(patience time.Duration, fate func(due float64) (float64, workload.Outcome)) results.Trial {
	var h history
	h.strike(0, 2000, 3000, NoEffect)
	for buyer := range 1000 {
		due := float64(10 * buyer)
		latency, outcome := fate(due)
		h.attempt(buyer, due, due+latency, outcome)
	}
	setup := struckSale()
	setup.Rate = 100
	setup.Duration = 10 * time.Second
	setup.Patience = patience
	return h.observe(setup).Finish(Ending{End: ms(10000), Strikes: make([]Strike, 1), Planned: 1}).Trial
}

func TestRecoveryIsAboutBuyersBeingAnswered(t *testing.T) {
	const never = -1
	for name, c := range map[string]struct {
		patience    time.Duration
		fate        func(due float64) (float64, workload.Outcome)
		recoveredMs float64
		why         string
	}{
		"the items sold out meanwhile": {0, func(due float64) (float64, workload.Outcome) {
			if due < 2000 {
				return 1, workload.Sold
			}
			return max(1, 3000-due), workload.SoldOut
		}, 1000, ""},
		"most buyers were never served": {0, func(due float64) (float64, workload.Outcome) {
			if int(due)%40 == 0 {
				return 1, workload.Sold
			}
			return 30000, workload.GaveUp
		}, never, "overloaded even before"},
		"answers came late for a time": {500 * time.Millisecond, func(due float64) (float64, workload.Outcome) {
			if due >= 2000 && due < 6000 {
				return 600, workload.Sold
			}
			return 1, workload.Sold
		}, 4001, ""},
		"answers stayed late": {500 * time.Millisecond, func(due float64) (float64, workload.Outcome) {
			return min(max(1, due-2000), 600), workload.Sold
		}, never, "went unserved"},
	} {
		t.Run(name, func(t *testing.T) {
			got := openSale(c.patience, c.fate).Struck[0]
			if (got.RecoveredMs == nil) != (c.recoveredMs == never) || !strings.Contains(got.WhyNotRecovered, c.why) {
				t.Fatalf("got %+v, recovered %v", got, got.RecoveredMs != nil)
			}
			if got.RecoveredMs != nil {
				near(t, "recovered_ms", *got.RecoveredMs, c.recoveredMs)
			}
		})
	}
}

func TestASaleThatEndedBeforeARestartSaysHowLongItMustBe(t *testing.T) {
	var h history
	orders := h.sales(0, 6000, 10)
	h.strike(0, 2000, 13500, Killed)
	after := Ending{End: ms(13500), Counts: []workload.ItemCount{{Stock: endlessStock - orders, Orders: orders}},
		Strikes: make([]Strike, 1), Planned: 1}
	got := h.observe(struckSale()).Finish(after).Evidence
	if !strings.Contains(got, "took 11.5s: give --duration 16s or more") {
		t.Error(got)
	}
}

func TestASaleThatOnlyFailedAfterAStrikeIsNotSafe(t *testing.T) {
	var h history
	orders := h.sales(0, 2000, 10)
	h.strike(0, 2000, 2100, Disconnected)
	h.attempt(2, 3000, 3001, workload.Failed)
	got := h.auditStruck(1, orders)
	if got.Verdict != results.Inconclusive || !strings.Contains(got.Evidence, "every attempt after the strike") {
		t.Errorf("%s: %s", got.Verdict, got.Evidence)
	}
}
