package audit

import (
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/audit/tally"
	"github.com/lockbench/lockbench/results"
)

func TestInvariantsStandInOnlyForAStockThatNeverRanOut(t *testing.T) {
	held := func(e *Ending) { e.Outside.Invariants = true }
	broken := func(e *Ending) { e.Outside.Broken = "one seat each" }
	moving := func(e *Ending) { e.Outside.Broken, e.Outside.Doubt = "one seat each", "still changing" }
	stuck := func(e *Ending) { e.Outside.Pending = 1 }
	unknown := tally.Stock{}
	for name, c := range map[string]struct {
		sale     serviceSale
		want     results.Verdict
		evidence string
	}{
		"endless":        {serviceSale{"ssss", unknown, tally.Orders{}, steady, held}, results.Safe, "no invariant"},
		"it ran out":     {serviceSale{"ssso", unknown, tally.Orders{}, steady, held}, results.Inconclusive, "--stock"},
		"a rush":         {serviceSale{"ssso", unknown, tally.Orders{}, nil, held}, results.Inconclusive, "--stock"},
		"a row":          {serviceSale{"ssso", unknown, tally.Orders{}, nil, broken}, results.Unsafe, "one seat each"},
		"a row, for now": {serviceSale{"ssso", unknown, tally.Orders{}, nil, moving}, results.Inconclusive, "changing"},
		"stuck work":     {serviceSale{"ssso", units(3, 0), counted(2), nil, stuck}, results.Unsafe, "work is stuck"},
	} {
		if got := c.sale.audit(); got.Verdict != c.want || !strings.Contains(got.Evidence, c.evidence) {
			t.Errorf("%s: %s, %s", name, got.Verdict, got.Evidence)
		}
	}
}
