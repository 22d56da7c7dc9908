package audit

import (
	"fmt"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

// balance fills in what the store's counts say, and describes any item whose
// orders differ from what its buyers were told.
func (a *Auditor) balance(trial *results.Trial, counts []workload.ItemCount) (mismatch string) {
	unserved := map[int32]int64{}
	for _, w := range a.people {
		if !w.bought {
			unserved[w.item]++
		}
	}
	var left, oversold, lost, duplicates, undersold int64
	for id, count := range counts {
		trial.Sold += count.Orders
		left += count.Stock
		oversold += max(0, count.Orders-a.setup.Stock)
		duplicates += count.Duplicates
		undersold += max(0, min(unserved[int32(id)], count.Stock, a.setup.Stock-count.Orders))

		// Kept apart, so that one item's surplus cannot cancel another's loss.
		if fall := a.setup.Stock - count.Stock; fall > count.Orders {
			mismatch = fmt.Sprintf("the stock fell by %d for %s", fall, plural(count.Orders, "order"))
		} else {
			lost += count.Orders - fall
		}
		var sold, perhaps int64
		if it := a.items[int32(id)]; it != nil {
			sold, perhaps = it.sold, it.unknown
		}
		if count.Orders < sold || count.Orders > sold+perhaps {
			mismatch = toldMismatch(count.Orders, sold)
		}
	}
	trial.LostUpdates, trial.Duplicates = &lost, &duplicates
	if !a.setup.Unlimited {
		trial.StockLeft, trial.Oversold = &left, &oversold
		if !a.setup.steady() {
			trial.Undersold = &undersold
		}
	}
	return mismatch
}

func toldMismatch(orders, told int64) string {
	return fmt.Sprintf("%s stored, but %d were told that they had bought", plural(orders, "order"), told)
}
