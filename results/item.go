package results

import (
	"cmp"
	"slices"
)

// An ItemCount is what the store held of one item after a sale of several.
type ItemCount struct {
	// Item counts from 0. With a skew, item 0 is in the highest demand.
	Item int `json:"item"`
	// Sold counts its orders.
	Sold int64 `json:"sold"`
	// StockLeft is null when the stock is unlimited.
	StockLeft *int64 `json:"stock_left"`
	// Oversold counts its orders beyond the stock, and is null when that is unlimited.
	Oversold *int64 `json:"oversold"`
	// LostUpdates counts its orders that did not lower the stock.
	LostUpdates int64 `json:"lost_updates"`
	// LostOrders counts its buyers who were told that they had bought, and have no order.
	LostOrders int64 `json:"lost_orders"`
}

// Wrong tells whether the item's counts show a violation.
func (c ItemCount) Wrong() bool {
	return orZero(c.Oversold) != 0 || c.LostUpdates != 0 || c.LostOrders != 0
}

// maxSavedItems keeps a sale of very many items from swelling the saved run.
const maxSavedItems = 100

// NotableItems picks the counts that a trial saves: first those of the items with a
// violation, then those of the best sellers. A sale of one item saves none.
func NotableItems(all []ItemCount) []ItemCount {
	if len(all) < 2 {
		return nil
	}
	sorted := slices.SortedFunc(slices.Values(all), func(a, b ItemCount) int {
		return cmp.Or(compareBool(b.Wrong(), a.Wrong()), cmp.Compare(b.Sold, a.Sold), cmp.Compare(a.Item, b.Item))
	})
	return slices.Clone(sorted[:min(len(sorted), maxSavedItems)])
}
