package tally

import (
	"strings"
	"testing"
)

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
		"early all the same": {told: "h sW o", stock: stock(9, 7), orders: list(2), doubt: "only 1 of 9 units"},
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
