package audit

import (
	"time"

	"github.com/lockbench/lockbench/workload"
)

// replies is what a service told each person, in a byte for each.
type replies struct {
	heard []heard // by person
	// duplicates counts the sales to people who had been told of one already.
	duplicates int64
	// soldOutAt is when each item was first said to be sold out.
	soldOutAt        map[int32]int64
	soldAfterSoldOut int64
}

// heard has a bit for each outcome that a person's attempts met.
type heard uint8

func (h heard) has(outcome workload.Outcome) bool { return h&(1<<outcome) != 0 }

const (
	// mostPeople bounds the memory, whatever number a worker sends.
	mostPeople = 1 << 30
	// clearlyLater is beyond any error of a remote worker's clock.
	clearlyLater = int64(250 * time.Millisecond)
)

// answered takes every answer of a sale. at.person is zero unless the seller named one.
func (r *replies) answered(at *attempt, outcome workload.Outcome) {
	if at.person <= 0 || at.person > mostPeople {
		return
	}
	if missing := int(at.person) + 1 - len(r.heard); missing > 0 {
		r.heard = append(r.heard, make([]heard, missing)...)
	}
	soldOutAt, soldOut := r.soldOutAt[at.item.id]
	switch {
	case outcome == workload.Sold && r.heard[at.person].has(workload.Sold):
		r.duplicates++
	case outcome == workload.Sold && soldOut && at.started > soldOutAt+clearlyLater:
		r.soldAfterSoldOut++
	case outcome == workload.SoldOut && !soldOut:
		if r.soldOutAt == nil {
			r.soldOutAt = map[int32]int64{}
		}
		r.soldOutAt[at.item.id] = at.steps[len(at.steps)-1].At
	}
	r.heard[at.person] |= 1 << outcome
}

// A census goes through the people, with their orders if those are listed.
type census struct {
	// people tried to buy. The unanswered met only errors, and have no listed order.
	people, unanswered int64
	// These count orders, and are zero without a list. Strangers sent no request.
	duplicates, lostOrders, refusedWithOrder, strangers int64
}

func (r *replies) census(listed []int64) (c census) {
	isListed := listed != nil
	for person, h := range r.heard {
		var orders int64
		for ; len(listed) > 0 && listed[0] == int64(person); listed = listed[1:] {
			orders++
		}
		if h&^(1<<workload.GaveUp) == 0 {
			c.strangers += orders
			continue
		}
		c.people++
		c.duplicates += max(0, orders-1)
		switch {
		case h.has(workload.Sold):
			if isListed && orders == 0 {
				c.lostOrders++
			}
		case orders > 0 && !h.has(workload.Unknown):
			c.refusedWithOrder += orders
		case orders == 0 && !h.has(workload.SoldOut) && !h.has(workload.Limit):
			c.unanswered++
		}
	}
	c.strangers += int64(len(listed))
	return c
}
