package audit

import (
	"fmt"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

// Outside is what can be learnt of a service that keeps its own counts.
type Outside struct {
	// StockKnown means that Setup.Stock is each item's stock at the start.
	StockKnown bool
	// These are over all items, from the user's commands; nil without them.
	StockBefore, StockAfter, Orders *int64
}

// replies is what a service told each person.
type replies struct{}

// answered takes every answer of a sale. at.person is zero unless the seller named one.
func (*replies) answered(*attempt, workload.Outcome) {}

// balanceOutside is balance for a service. Blind, if set, says why an unsafe
// service would have looked no different.
func (a *Auditor) balanceOutside(trial *results.Trial, o Outside) (mismatch, blind string) {
	told := trial.Outcomes.Sold
	trial.Sold, trial.StockLeft = told, o.StockAfter
	if o.Orders != nil {
		trial.Sold = *o.Orders
		if trial.Sold < told || trial.Sold > told+trial.Outcomes.Unknown {
			mismatch = toldMismatch(trial.Sold, told)
		}
	}
	if o.StockKnown {
		var byItem int64
		for _, it := range a.items {
			byItem += max(0, it.sold-a.setup.Stock)
		}
		trial.Oversold = new(max(byItem, trial.Sold-a.setup.Stock*int64(a.setup.Items)))
	} else if o.StockBefore != nil {
		trial.Oversold = new(max(0, trial.Sold-*o.StockBefore))
	}

	switch {
	case o.StockBefore != nil && o.StockAfter != nil:
		fall := *o.StockBefore - *o.StockAfter
		trial.LostUpdates = new(max(0, trial.Sold-fall))
		if fall > trial.Sold+trial.Outcomes.Unknown {
			mismatch = fmt.Sprintf("the stock fell by %d for %s", fall, plural(trial.Sold, "order"))
		}
	case !o.StockKnown:
		blind = "there is nothing to judge the service by: give --stock or --count-stock"
	case trial.Outcomes.SoldOut == 0:
		blind = "no buyer was told sold out, so an oversell could not show: send more buyers than units, or give --count-stock"
	}
	return mismatch, blind
}
