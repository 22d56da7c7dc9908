package service

import (
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/audit/tally"
	"github.com/lockbench/lockbench/workload"
)

// TestWhenCountsAreFinal plays a service of 10 units against the usual patience, on a
// made-up clock. Six people were told sold, or 20 were answered by a silent service.
func TestWhenCountsAreFinal(t *testing.T) {
	type change struct{ second, orders, left, pending int64 }
	for name, c := range map[string]struct {
		silent, asksPending bool
		changes             []change
		endsAt, orders      int64
		doubt               string
	}{
		"they agree at once":        {changes: []change{{0, 6, 4, 0}}, endsAt: 3, orders: 6},
		"one more comes after that": {changes: []change{{0, 6, 4, 0}, {2, 7, 4, 0}}, endsAt: 32, orders: 7},
		"the orders come late":      {changes: []change{{0, 0, 4, 0}, {25, 6, 4, 0}}, endsAt: 28, orders: 6},
		"the stock is written late": {changes: []change{{0, 6, 10, 0}, {5, 6, 4, 0}}, endsAt: 8, orders: 6},
		"an order never comes":      {changes: []change{{0, 5, 4, 0}}, endsAt: 30, orders: 5},
		"nothing mends an oversell": {changes: []change{{0, 11, 0, 0}}, endsAt: 3, orders: 11,
			doubt: "violation was certain"},
		"they never stand still": {changes: []change{{0, 0, 4, 0}, {25, 1, 4, 0}, {50, 2, 4, 0}, {75, 3, 4, 0},
			{100, 4, 4, 0}}, endsAt: 120, orders: 4, doubt: "still changing"},
		"nothing is pending": {asksPending: true, changes: []change{{0, 5, 4, 0}}, endsAt: 0, orders: 5},
		"they agree, with more to do": {asksPending: true, changes: []change{{0, 6, 4, 1}, {10, 7, 3, 0}},
			endsAt: 10, orders: 7},
		"the consumer is dead": {asksPending: true, changes: []change{{0, 2, 4, 4}}, endsAt: 30, orders: 2},
		"they agree, and work is stuck": {asksPending: true, changes: []change{{0, 6, 4, 4}}, endsAt: 30, orders: 6,
			doubt: "still prints 4"},
		"an oversell, and work is stuck": {asksPending: true, changes: []change{{0, 11, 0, 1}}, endsAt: 3, orders: 11,
			doubt: "violation was certain"},
		"the queue drains slowly": {asksPending: true, changes: []change{{0, 2, 4, 4}, {25, 2, 4, 3}, {50, 6, 4, 0}},
			endsAt: 50, orders: 6},
		"silent, and sold out": {silent: true, changes: []change{{0, 10, 0, 0}}, endsAt: 3, orders: 10},
		"silent, in slow batches": {silent: true, changes: []change{{0, 5, 5, 0}, {4, 10, 0, 0}, {11, 15, -5, 0}},
			endsAt: 14, orders: 15, doubt: "violation was certain"},
		"silent, with units left": {silent: true, changes: []change{{0, 3, 7, 0}}, endsAt: 30, orders: 3},
	} {
		replies, people, outcome := tally.Replies{Silent: c.silent}, int64(6), workload.Sold
		if c.silent {
			people, outcome = 20, workload.SoldOut
		}
		for person := range people {
			replies.Add(tally.Reply{Person: person + 1, Outcome: outcome})
		}
		w := watch{Patience: UsualPatience, silent: c.silent, asksPending: c.asksPending}
		for now := time.Duration(0); ; now += w.Every {
			var is change
			for _, next := range c.changes {
				if time.Duration(next.second)*time.Second <= now {
					is = next
				}
			}
			at := int64(time.Hour + now)
			w.see(reading{orders: is.orders, stock: []int64{is.left}, pending: is.pending}, at, at)
			balance := tally.Reconcile(
				tally.Stock{Units: new(int64(10)), Left: []int64{is.left}},
				tally.Orders{Count: &is.orders},
				&replies,
			)
			needed, _ := w.needs(&balance)
			if over, doubt := w.outcome(&balance, needed); over {
				if int64(now/time.Second) != c.endsAt || now == 0 || is.orders != c.orders ||
					!strings.Contains(doubt, c.doubt) ||
					(doubt == "") != (c.doubt == "") {
					t.Errorf("%s: over after %v with %d orders: %q", name, now, is.orders, doubt)
				}
				break
			}
		}
	}
}
