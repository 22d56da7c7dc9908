package audit

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

func struckSale() Setup {
	return Setup{Start: start, Sale: Sale{Clients: 4, Items: 1, Duration: 6 * time.Second}, Lease: time.Second,
		During: true}
}

// sales adds one every so many milliseconds, and returns their number.
func (h *history) sales(from, to, every float64) (n int64) {
	for at := from; at < to; at += every {
		h.attempt(0, at, at+1, workload.Sold)
		n++
	}
	return n
}

func (h *history) strike(number int, from, to float64, effect Effect) {
	h.add(number, from, Struck, int64(effect))
	h.add(number, to, StrikeOver, 0)
}

func (h history) auditStruck(planned int, orders int64) results.Trial {
	return h.auditStrikes(make([]Strike, planned), orders)
}

func (h history) auditStrikes(planned []Strike, orders int64) results.Trial {
	h.attempt(1, 0, 2, workload.GaveUp) // so that the sale is contested
	return h.observe(struckSale()).Finish(Ending{
		End: ms(6000), Counts: []workload.ItemCount{{Stock: endlessStock - orders, Orders: orders}}, Strikes: planned,
		Planned: len(planned),
	}).Trial
}

func TestWhatAStrikeCost(t *testing.T) {
	const never = -1
	for name, c := range map[string]struct {
		after                [][3]float64 // from, to, every
		noSales, recoveredMs float64
	}{
		"back at once":             {[][3]float64{{3000, 6000, 5}}, 1001, 1001},
		"at half speed for a time": {[][3]float64{{3000, 4000, 20}, {4000, 6000, 5}}, 1001, 2001},
		"a last gasp":              {[][3]float64{{2000, 2300, 5}, {3300, 6000, 5}}, 1005, 1301},
		"never the same again":     {[][3]float64{{3000, 6000, 10}}, 1001, never},
		"never a sale again":       {nil, 4000, never},
	} {
		t.Run(name, func(t *testing.T) {
			var h history
			orders := h.sales(0, 2000, 5)
			h.strike(0, 2000, 3000, 0)
			for _, stretch := range c.after {
				orders += h.sales(stretch[0], stretch[1], stretch[2])
			}
			trial := h.auditStruck(1, orders)
			struck := trial.Struck[0]
			near(t, "no_sales_ms", struck.NoSalesMs, c.noSales)
			if struck.AtMs != 2000 || struck.ForMs != 1000 || len(trial.Course) != 60 ||
				(struck.RecoveredMs == nil) != (c.recoveredMs == never) {
				t.Fatalf("%+v, in %d slices", struck, len(trial.Course))
			}
			if struck.RecoveredMs != nil {
				near(t, "recovered_ms", *struck.RecoveredMs, c.recoveredMs)
			}
		})
	}
}

func TestTheTimeAfterTheLastUnitIsNoOutageThoughAUnitWentWithoutAnAnswer(t *testing.T) {
	for _, items := range []int{1, 2} {
		var h history
		orders := h.sales(0, 1000, 5)
		h.strike(0, 1000, 1200, 0)
		h.attempt(1, 999, 1100, workload.Unknown)
		orders += h.sales(1200, 1995, 5) + 1
		h.attempt(0, 2000, 2001, workload.SoldOut)
		setup := struckSale()
		setup.Items = items
		setup.Stock = orders / int64(items)
		trial := h.observe(setup).Finish(Ending{End: ms(6000), Strikes: make([]Strike, 1), Planned: 1})
		near(t, "no_sales_ms", trial.Struck[0].NoSalesMs, 201)
	}
}

func TestALaterStrikesSilenceIsItsOwn(t *testing.T) {
	var h history
	orders := h.sales(0, 1000, 5) + h.sales(1200, 2000, 5) + h.sales(4000, 6000, 5)
	h.strike(0, 1000, 1200, 0)
	h.strike(1, 1995, 4000, 0)
	struck := h.auditStruck(2, orders).Struck
	near(t, "the first", struck[0].NoSalesMs, 201)
	near(t, "its recovery", *struck[0].RecoveredMs, 201)
	near(t, "the second", struck[1].NoSalesMs, 2005)
}

func TestVerdictsOfAStruckSale(t *testing.T) {
	store := Strike{Effect: Forgotten, Server: "Redis", KeepsStock: true}
	for name, c := range map[string]struct {
		struck   Strike
		planned  int
		lost     int64
		want     results.Verdict
		evidence string
	}{
		"no harm":                     {Strike{}, 1, 0, results.Safe, ""},
		"a strike that never landed":  {Strike{}, 2, 0, results.Inconclusive, "only 1 of the 2 strikes landed"},
		"a struck store forgets":      {store, 1, 7, results.Unsafe, "Redis lost what it had confirmed"},
		"though a strike is missing":  {store, 2, 7, results.Unsafe, "7 orders lost"},
		"a store forgets on its own":  {Strike{Effect: Forgotten}, 1, 7, results.Inconclusive, "not the lock's doing"},
		"a struck store that is firm": {store, 1, 0, results.Safe, ""},
	} {
		var h history
		orders := h.sales(0, 6000, 10)
		h.strike(0, 2000, 2100, c.struck.Effect)
		trial := h.auditStrikes(slices.Repeat([]Strike{c.struck}, c.planned), orders-c.lost)
		if trial.Verdict != c.want || !strings.Contains(trial.Evidence, c.evidence) || *trial.LostOrders != c.lost {
			t.Errorf("%s: %s, %d lost: %s", name, trial.Verdict, *trial.LostOrders, trial.Evidence)
		}
	}
}
