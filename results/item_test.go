package results_test

import (
	"testing"

	"github.com/lockbench/lockbench/results"
)

func TestAnItemWithAViolationIsSavedHoweverLittleOfItSold(t *testing.T) {
	all := make([]results.ItemCount, 5000)
	for i := range all {
		all[i] = results.ItemCount{Item: i, Sold: int64(len(all) - i)}
	}
	all[4999].LostOrders = 1
	if saved := results.NotableItems(all); len(saved) != 100 || saved[0].Item != 4999 || saved[1].Item != 0 {
		t.Errorf("%d items were saved, beginning with %+v", len(saved), saved[:2])
	}
	if saved := results.NotableItems(all[:1]); saved != nil {
		t.Errorf("a sale of one item saved %+v", saved)
	}
}
