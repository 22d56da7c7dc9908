package audit

import (
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/audit/tally"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

func expect(t *testing.T, name string, got results.Trial, want results.Verdict, evidence string) {
	t.Helper()
	if got.Verdict != want || !strings.Contains(got.Evidence, evidence) {
		t.Errorf("%s: got %s (%s), want %s (%s)", name, got.Verdict, got.Evidence, want, evidence)
	}
}

func TestAPersonMustAskAgainWhileUnitsAreLeft(t *testing.T) {
	clicks := func(s *Setup) { s.Clicks = 2 }
	retries := func(s *Setup) { s.Retries = 2 }
	silentClicks := func(s *Setup) { s.Silent, s.Clicks = true, 2 }
	for name, c := range map[string]struct {
		serviceSale
		remedy string
	}{
		"refused":                   {serviceSale{"slsooo", units(2, 0), listed(1, 2), clicks, nil}, ""},
		"told the same again":       {serviceSale{"sssooo", units(2, 0), listed(1, 2), clicks, nil}, ""},
		"only told sold out":        {serviceSale{"sooo", units(1, 0), listed(1), clicks, nil}, "Raise --stock"},
		"refused after the last":    {serviceSale{"sloo", units(1, 0), listed(1), clicks, nil}, "Raise --stock"},
		"nobody had to retry":       {serviceSale{"sso", units(2, 0), listed(1, 2), retries, nil}, "--patience"},
		"silent":                    {serviceSale{"oooooo", units(2, 0), listed(1, 2), silentClicks, nil}, ""},
		"silent, with nothing left": {serviceSale{"oooo", units(1, 0), listed(1), silentClicks, nil}, "Raise --stock"},
	} {
		want := results.Inconclusive
		if c.remedy == "" {
			want = results.Safe
		}
		got := c.audit()
		expect(t, name, got, want, c.remedy)
		if got.Uncontested != (want == results.Inconclusive) {
			t.Errorf("%s: uncontested is %t", name, got.Uncontested)
		}
	}
}

func TestAStockThatIsNotKnownAndNeverRanOutHadUnitsLeftForARepeat(t *testing.T) {
	sale := serviceSale{
		vary: func(s *Setup) {
			steady(s)
			s.Clicks = 2 // so that two replies are one person's
		},
		amend: func(e *Ending) { e.Outside.Invariants = true },
	}
	sale.told = "slsl"
	expect(t, "a repeat", sale.audit(), results.Safe, "no invariant")
	sale.told = "sfsf"
	expect(t, "no repeat", sale.audit(), results.Inconclusive, "asked again")
	sale.told = "sloo"
	expect(t, "it ran out", sale.audit(), results.Inconclusive, "the stock is not known")
}

func TestALockWithClicksMustRefuseSomebody(t *testing.T) {
	setup := lockedSale()
	setup.Clicks = 2
	h := twoSales()
	expect(t, "no repeat", h.audit(setup, rightCount(2)).Trial, results.Inconclusive, "asked again")
	h.hold(2, 5, 6, workload.Limit)
	expect(t, "a repeat", h.audit(setup, rightCount(2)).Trial, results.Safe, "")
}

func TestReadersMustHaveRead(t *testing.T) {
	setup := lockedSale()
	setup.Readers = 0.01
	expect(t, "no reader", twoSales().audit(setup, rightCount(2)).Trial, results.Inconclusive, "--readers")
}

func TestACancelMustHappenWhereItsHarmCanShow(t *testing.T) {
	cancels := func(s *Setup) { s.Cancel, s.Duration = 0.1, time.Minute }
	cancel := func(person int64) Event { return Event{At: ms(500), Step: workload.Cancelled, Value: person} }
	sale := serviceSale{told: "ss", stock: units(9, 7), orders: listed(1, 2), vary: cancels}
	expect(t, "none", sale.audit(), results.Inconclusive, "no cancel was confirmed")
	expect(t, "not confirmed", sale.audit(cancel(-1)), results.Inconclusive, "no cancel was confirmed")
	sale.orders = listed(2)
	expect(t, "the unit is kept", sale.audit(cancel(1)), results.Unsafe, "1 unit leaked")
	sale.stock = units(9, 8)
	expect(t, "the unit is back", sale.audit(cancel(1)), results.Safe, "")
	sale.stock = units(9)
	expect(t, "nobody counts", sale.audit(cancel(1)), results.Inconclusive, "never came back")
}

func TestAFailoverMustHaveAWriteToLose(t *testing.T) {
	const lag = 200 * time.Millisecond
	store := Strike{Length: lag, KeepsStock: true}
	lock := Strike{Length: lag}
	for name, c := range map[string]struct {
		strike   Strike
		at       float64
		paused   bool
		evidence string
	}{
		"a sale within the lag":         {store, 1100, false, ""},
		"no sale within the lag":        {store, 1300, false, "no write was confirmed in the 200ms"},
		"a grant is not the store's":    {store, 600, false, "no write was confirmed"},
		"a grant within the lag":        {lock, 600, false, ""},
		"a sale is not the lock's":      {lock, 1100, false, "no write was confirmed"},
		"a lock whose holder is paused": {lock, 900, true, ""},
		"a store during a pause":        {store, 900, true, "no write was confirmed"},
		"no lag":                        {Strike{KeepsStock: true}, 1900, false, ""},
		"a restart before any sale":     {Strike{KeepsStock: true}, 600, false, "Strike later"},
	} {
		setup := lockedSale()
		setup.During = true
		setup.Duration = 4 * time.Second
		var h history
		h.hold(0, 500, 1000, workload.Sold)
		h.hold(1, 2000, 2500, workload.Sold)
		h.add(0, c.at, Struck, int64(Forgotten))
		h.add(0, c.at+10, StrikeOver, 0)
		if c.paused {
			h.add(1, 550, Struck, int64(Paused))
			h.add(1, 950, StrikeOver, 0)
		}
		a := h.observe(setup)
		got := a.Finish(Ending{End: a.now, Counts: []workload.ItemCount{rightCount(2)},
			Strikes: []Strike{c.strike, {}}})
		want := results.Inconclusive
		if c.evidence == "" {
			want = results.Safe
		}
		expect(t, name, got.Trial, want, c.evidence)
	}
}

func TestASafeVerdictSaysWhatItDoesNotCover(t *testing.T) {
	limits := func(s *Setup) { s.Limits = true }
	for gap, sale := range map[string]serviceSale{
		"the orders were not looked at": {told: "sso", stock: units(2, 0), orders: tally.Orders{}},
		"the stock was not counted":     {told: "sso", stock: units(2), orders: counted(2)},
		"one each was not tested":       {told: "sso", stock: units(2, 0), orders: counted(2), vary: limits},
	} {
		expect(t, gap, sale.audit(), results.Safe, gap)
	}
	got := (serviceSale{told: "sso", stock: units(2, 0), orders: counted(2)}).audit()
	if got.Evidence != "" {
		t.Errorf("all was counted, and yet: %s", got.Evidence)
	}
}

func TestARepeatedSoldReplyIsNoSale(t *testing.T) {
	got := serviceSale{told: "ssssoo", stock: units(2, 0), orders: listed(1, 2),
		vary: func(s *Setup) { s.Clicks = 2 }}.audit()
	want := 2 / 2.001
	if got.SalesPerSec < want-1e-9 || got.SalesPerSec > want+1e-9 || got.Outcomes.Sold != 4 {
		t.Errorf("%v sales a second, %+v", got.SalesPerSec, got.Outcomes)
	}
}
