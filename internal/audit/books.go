package audit

import (
	"cmp"

	"github.com/lockbench/lockbench/internal/audit/tally"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

// An unclearWrite is an attempt that may have an order.
type unclearWrite struct {
	worker int32
	item   *item
	number int64
}

// maxUnclear bounds the writes that are looked up. Any more stay unsettled.
const maxUnclear = 200_000

func (a *Auditor) noteUnclear(at *attempt) {
	at.item.unknown++
	if at.order != 0 && len(a.unclear) < maxUnclear {
		a.unclear = append(a.unclear, unclearWrite{at.worker, at.item, at.order})
	}
}

// Ending begins the ending of a history, with what the count needs to know of it.
func (a *Auditor) Ending(end int64, orderID func(worker int32, number int64) string) Ending {
	after := Ending{End: end, Replies: &a.replies}
	for _, write := range a.unclear {
		order := workload.Order{ID: orderID(write.worker, write.number), Item: int(write.item.id)}
		after.Unclear = append(after.Unclear, order)
	}
	return after
}

func (a *Auditor) told() results.Outcomes {
	o := a.outcomes
	return results.Outcomes{
		Sold: o[workload.Sold], SoldOut: o[workload.SoldOut], Limit: o[workload.Limit],
		GaveUp: o[workload.GaveUp], Failed: o[workload.Failed], Unknown: o[workload.Unknown],
		Looked: o[workload.Looked], Abandoned: o[workload.Abandoned],
	}
}

// storeBooks is the balance of a store that lockbench filled itself, over all items.
type storeBooks struct {
	tally.Balance
	// unsettled counts the writes that may or may not have an order.
	unsettled int64
	// missing means that the stock or the orders of some item are gone.
	missing bool
}

// reconcileStore fills in what the store's counts say. Each item is reconciled by
// itself, so that one item's surplus cannot cancel another's loss.
func (a *Auditor) reconcileStore(trial *results.Trial, after Ending) (books storeBooks) {
	for i, stored := range after.Stored {
		a.unclear[i].item.unknown--
		if stored {
			a.unclear[i].item.sold++
		}
	}
	var left, undersold int64
	var byItem []results.ItemCount
	for id, count := range after.Counts {
		it := cmp.Or(a.byItem[int32(id)], &item{})
		replies := tally.Replies{Sold: it.sold, Unknown: it.unknown}
		stock := tally.Stock{Units: new(a.InitialStock()), Guarded: a.GuardedWrite}
		if !count.Missing {
			stock.Left = []int64{count.Stock}
		}
		balance := tally.Reconcile(stock, tally.Orders{Count: &count.Orders, Duplicates: count.Duplicates}, &replies)
		books.Add(balance)
		books.unsettled += replies.Unknown
		books.missing = books.missing || count.Missing
		left += count.Stock
		undersold += max(0, min(it.unserved, count.Stock, a.Stock-count.Orders))

		saved := results.ItemCount{Item: id, Sold: count.Orders, LostUpdates: balance.LostUpdates,
			LostOrders: balance.LostOrders}
		if a.Stock > 0 {
			saved.StockLeft = &count.Stock
			saved.Oversold = new(balance.Oversold)
		}
		byItem = append(byItem, saved)
	}
	trial.Sold = books.Orders
	trial.ByItem = results.NotableItems(byItem)
	trial.LostUpdates = &books.LostUpdates
	trial.Leaked = &books.Leaked
	trial.LostOrders = new(books.LostOrders)
	trial.Duplicates = &books.Duplicates
	if a.Stock > 0 {
		trial.StockLeft = &left
		trial.Oversold = &books.Oversold
		if !a.steady() {
			trial.Undersold = &undersold
		}
	}
	return books
}
