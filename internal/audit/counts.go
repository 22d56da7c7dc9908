package audit

import (
	"cmp"
	"fmt"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

// An unclearWrite is an attempt that may have an order.
type unclearWrite struct {
	worker, item int32
	number       int64
}

// maxUnclear bounds the writes that are looked up. Any more stay unsettled.
const maxUnclear = 200_000

func (a *Auditor) noteUnclear(at *attempt) {
	at.item.unknown++
	if at.order != 0 && len(a.unclear) < maxUnclear {
		a.unclear = append(a.unclear, unclearWrite{at.worker, at.item.id, at.order})
	}
}

// Ending begins the ending of a history, with what the count needs to know of it.
func (a *Auditor) Ending(end int64, orderID func(worker int32, number int64) string) Ending {
	after := Ending{End: end, LastAnswer: a.figures.lastAnswer, Told: a.told()}
	for _, write := range a.unclear {
		after.Unclear = append(after.Unclear, workload.Order{ID: orderID(write.worker, write.number), Item: int(write.item)})
	}
	return after
}

func (a *Auditor) told() results.Outcomes {
	o := a.outcomes
	return results.Outcomes{
		Sold: o[workload.Sold], SoldOut: o[workload.SoldOut], Limit: o[workload.Limit],
		GaveUp: o[workload.GaveUp], Failed: o[workload.Failed], Unknown: o[workload.Unknown],
	}
}

// A balance is how the store's count differs from what buyers were told.
type balance struct {
	// unsettled counts the writes that may or may not have an order.
	unsettled int64
	// missing means that the stock or the orders of some item are gone.
	missing bool
	// unexplained describes stock that fell without an order, and untold orders that
	// no buyer can have made.
	unexplained, untold string
}

// balance fills in what the store's counts say.
func (a *Auditor) balance(trial *results.Trial, after Ending) (b balance) {
	found, settled := map[int32]int64{}, map[int32]int64{}
	for i, stored := range after.Stored {
		settled[a.unclear[i].item]++
		if stored {
			found[a.unclear[i].item]++
		}
	}
	var left, oversold, lostUpdates, lostOrders, duplicates, undersold int64
	for id, count := range after.Counts {
		it := cmp.Or(a.items[int32(id)], &item{})
		promised, unsettled := it.sold+found[int32(id)], it.unknown-settled[int32(id)]
		b.unsettled += unsettled
		b.missing = b.missing || count.Missing
		trial.Sold += count.Orders
		left += count.Stock
		// A unit that was promised counts, though the store has forgotten it.
		oversold += max(0, max(count.Orders, promised)-a.setup.Stock)
		lostOrders += max(0, promised-count.Orders)
		duplicates += count.Duplicates
		undersold += max(0, min(it.unserved, count.Stock, a.setup.Stock-count.Orders))

		// Kept apart, so that one item's surplus cannot cancel another's loss.
		switch fall := a.setup.Stock - count.Stock; {
		case count.Missing:
		case fall > count.Orders:
			b.unexplained = fmt.Sprintf("the stock fell by %d for %s", fall, plural(count.Orders, "order"))
		default:
			lostUpdates += count.Orders - fall
		}
		if count.Orders > promised+unsettled {
			b.untold = toldMismatch(count.Orders, it.sold)
		}
	}
	trial.LostUpdates, trial.LostOrders, trial.Duplicates = &lostUpdates, &lostOrders, &duplicates
	if !a.setup.Unlimited {
		trial.StockLeft, trial.Oversold = &left, &oversold
		if !a.setup.steady() {
			trial.Undersold = &undersold
		}
	}
	return b
}

func toldMismatch(orders, told int64) string {
	return fmt.Sprintf("%s stored, but %d were told that they had bought", plural(orders, "order"), told)
}
