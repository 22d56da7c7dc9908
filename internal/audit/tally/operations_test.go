package tally

import (
	"strings"
	"testing"

	"github.com/lockbench/lockbench/workload"
)

func TestOnlyThoseWhoAskForAUnitCompeteForTheLast(t *testing.T) {
	for people, want := range map[string]bool{"s s a": false, "s s f": false, "s s u": true, "s s h": true} {
		if b := Reconcile(stock(2, 0), list(1, 2), told(people, false)); b.Contested != want {
			t.Errorf("%s: contested is %v", people, b.Contested)
		}
	}
}

func TestAStockBelowZeroMayStillBeMended(t *testing.T) {
	if b := Reconcile(stock(2, -1), list(3), told("h h s", false)); b.Oversold != 1 || b.Irreparable {
		t.Errorf("%q, irreparable %v", b.Describe(), b.Irreparable)
	}
}

func TestACancelHidesNoOversellThatCameBeforeIt(t *testing.T) {
	for _, c := range []struct {
		inOrder, cancelsFirst bool
		want                  int64
	}{{true, false, 1}, {true, true, 0}, {false, false, 0}} {
		r := &Replies{InOrder: c.inOrder}
		r.Add(Reply{Person: 1, Outcome: workload.Sold})
		if c.cancelsFirst {
			r.MayReturn(1, 0)
		}
		r.Add(Reply{Person: 2, Outcome: workload.Sold})
		r.MayReturn(1, 0)
		r.Cancel(1, 0, true)
		b := Reconcile(stock(1, 0), list(2), r)
		if b.Oversold != c.want || b.Irreparable != (c.want > 0) || b.Resold() != 1 {
			t.Errorf("%+v: %q, with %d resold", c, b.Describe(), b.Resold())
		}
	}
}

// In these sales R is a refund and W a webhook, which the balance is not told.
func TestOperationsAndLeaversExcuseOnlyWhatTheyExplain(t *testing.T) {
	for name, c := range map[string]struct {
		told         string
		stock        Stock
		orders       Orders
		fault, doubt string
	}{
		"refunds, listed":       {told: "sRW sW s sR", stock: stock(2, 0), orders: list(2, 3)},
		"refunds, counted":      {told: "sRW sW s sR", stock: stock(2, 0), orders: count(2)},
		"refunds, by the stock": {told: "sRW sW s sR", stock: stock(2, 0)},
		"webhooks":              {told: "sW sW o", stock: stock(2, 0), orders: list(1, 2)},
		"a webhook that orders": {told: "Wl s", stock: stock(2, 0), orders: list(1, 2)},
		"a freed hold":          {told: "Ro s o", stock: stock(2, 1), orders: list(2)},

		"a refund keeps its unit":     {told: "sR s", stock: stock(9, 7), orders: list(2), fault: "1 unit leaked"},
		"another's order is lost":     {told: "sR s", stock: stock(9, 9), orders: list(), fault: "1 order lost"},
		"oversold, with webhooks":     {told: "sW sW sW", stock: stock(2), orders: count(3), fault: "1 unit oversold"},
		"oversold beyond the refunds": {told: "sR s s s", stock: stock(2), fault: "1 unit oversold"},
		"a webhook orders again":      {told: "Ws", stock: stock(9, 7), orders: list(1, 1), fault: "1 duplicate order"},
		"sold out, with an order": {told: "Wo", stock: stock(9, 8), orders: list(1),
			fault: "1 order stored though"},
		"one webhook's order is gone": {told: "sW sW", stock: stock(9, 8), orders: list(1), doubt: "can have no order"},
		"gone, but not the refund": {told: "sW sRW", stock: stock(9, 8), orders: list(2),
			doubt: "can have no order"},
		"resold, or oversold": {told: "sW s s", stock: stock(2), doubt: "can have no order"},

		"holds stay out":        {told: "h h s o", stock: stock(3, 0), orders: list(3)},
		"holds have expired":    {told: "h s o s", stock: stock(2, 0), orders: count(2)},
		"holds count as orders": {told: "h s", stock: stock(9, 7), orders: list(1, 2)},
		"more than the holds":   {told: "h s", stock: stock(9, 6), orders: list(2), fault: "1 unit leaked"},
		"lost beside a hold":    {told: "h s", stock: stock(9, 8), orders: list(1), fault: "1 order lost"},
		"nobody held a unit":    {told: "a s", stock: stock(9, 7), orders: list(2), doubt: "may have leaked"},
		"holds in a count": {told: "h h s", stock: stock(9, 7), orders: count(2),
			doubt: "could hide in the count"},
		"more holds than units": {told: "h h s", stock: stock(2, -1), orders: list(3),
			fault: "1 unit oversold (beside 1 order, buyers who walked away hold 2 units)"},
		"and lost updates":        {told: "H B H o", stock: stock(2, 0), orders: list(2), doubt: "3 buyers held"},
		"and nothing counted":     {told: "H B H o", stock: stock(2), doubt: "3 buyers held"},
		"one has expired by then": {told: "h b h o", stock: stock(2, 0), orders: list(2)},
		"a job has freed one":     {told: "RH B H o", stock: stock(2, 0), orders: list(2)},
		"a cart takes no unit":    {told: "H B B o", stock: stock(2, 0), orders: list(2, 3)},
		"each click holds a unit": {told: "HH B o", stock: stock(3, 0), orders: list(2)},
		"the clicks share a hold": {told: "aH B", stock: stock(9, 6), orders: list(2), fault: "1 unit leaked"},
		"early all the same":      {told: "h sW o", stock: stock(9, 7), orders: list(2), doubt: "only 1 of 9 units"},
	} {
		b := Reconcile(c.stock, c.orders, told(c.told, false))
		fault := b.Describe()
		doubt := b.Unexplained() + b.SoldOutEarly(1)
		if !strings.HasPrefix(fault, c.fault) || b.Agrees() != (c.fault == "") {
			t.Errorf("%s: the fault is %q", name, fault)
		}
		if c.fault == "" && (!strings.Contains(doubt, c.doubt) || (doubt == "") != (c.doubt == "") || b.Irreparable) {
			t.Errorf("%s: the doubt is %q", name, doubt)
		}
	}
}
