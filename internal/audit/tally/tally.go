// Package tally answers one question for every sale and every check: do the stock,
// the orders and the replies add up? [Reconcile] is a pure function of those three.
package tally

import "slices"

// Stock is what is known of the units, of one item or of a whole service.
type Stock struct {
	// Units is the stock at the start, or nil. PerItem is set where each of several
	// items started with that many.
	Units   *int64
	PerItem int64
	// Left is the stock afterwards, once for each place that keeps it. It needs Units.
	Left []int64
	// Guarded means that the store refuses an order once the stock is gone. A
	// promise beyond the stock is then a lost order, and no oversold unit.
	Guarded bool
}

// Orders are those that stand after the sale.
type Orders struct {
	// Count is nil where the orders were not counted.
	Count *int64
	// Buyers has the person of each order, sorted, or is nil. It outranks Count.
	Buyers []int64
	// Duplicates are those that the store itself has found.
	Duplicates int64
}

// A Balance is how the three differ. Its faults are certain only once the counts are final.
type Balance struct {
	Stock Stock
	// Orders is their number. Unless they were Counted, or even Listed, it is the
	// number that fits the stock and the replies best.
	Orders          int64
	Counted, Listed bool

	// Oversold counts the orders, or the promises of one, beyond the stock.
	Oversold int64
	// Duplicates are orders beyond one for each person.
	Duplicates int64
	// LostOrders counts the people who were told sold, and have no order.
	LostOrders int64
	// Unconfirmed counts the orders that no reply accounts for, such as a refused
	// person's. Uncancelled counts those that stand after a confirmed cancel.
	Unconfirmed, Uncancelled int64
	// LostUpdates are orders for which the stock did not fall, and Leaked are units
	// that left it with no order. Each is that of the worst place in Stock.Left.
	LostUpdates, Leaked int64

	// TakenBack counts the promised orders that are gone, of people who ran an operation. Held counts the
	// units that are out of the stock, and may be with buyers who walked away. Neither is a fault.
	TakenBack, Held int64

	// People counts those who sent a request. Of the people with no order, Unanswered
	// met only errors, and TurnedAway were answered without being told sold out.
	People, Unanswered, TurnedAway int64
	// Strangers counts the listed orders of people who sent no request.
	Strangers int64
	// RanOut means that no unit is left, as far as that is known. Contested means
	// that somebody wanted a unit when none was left.
	RanOut, Contested bool

	// Culprits are the first few people behind the faults, of each kind in turn.
	Culprits []Culprit

	// Irreparable means that there is a fault which no late write can mend.
	Irreparable bool

	replies *Replies
	// toldSold counts the people who were, whatever became of their orders.
	toldSold int64
	// operators counts those who must have an order, by the operations that they ran.
	operators map[operators]int64
	// unpromised means that only a count is known, and that it has orders of buyers who walked away.
	unpromised bool
}

// Reconcile sets the stock, the orders and the replies against each other.
func Reconcile(stock Stock, orders Orders, replies *Replies) Balance {
	b := Balance{Stock: stock, Listed: orders.Buyers != nil, replies: replies, operators: map[operators]int64{}}
	b.Counted = b.Listed || orders.Count != nil
	people := b.census(orders.Buyers)
	revocable := people.revocable

	// The replies allow for any number of orders from promised to possible.
	promised := replies.Sold + people.promised
	possible := replies.Sold + replies.Unknown + replies.mayOrder - replies.cancels
	possibleBuyers := replies.Sold + replies.Unknown + people.mayHaveOrder

	switch {
	case b.Listed:
		b.Orders = int64(len(orders.Buyers))
	case b.byRepliesAlone():
		// Nothing can contradict the replies, so each Sold is taken for an order.
		b.Duplicates = max(0, replies.repeated-replies.cancels)
		if stock.Units != nil {
			b.TakenBack = max(0, min(promised-*stock.Units, revocable))
		}
		b.Orders = promised - b.TakenBack + b.Duplicates
	default:
		if b.Counted {
			b.Orders = *orders.Count
		} else {
			b.Orders = max(promised-revocable, min(*stock.Units-stock.Left[0], possible))
		}
		b.TakenBack = max(0, min(promised-b.Orders, revocable))
		b.LostOrders = max(0, promised-b.TakenBack-b.Orders)
		b.unpromised = people.gotNoWord > 0 && b.Orders > possible
		possible += people.gotNoWord
		possibleBuyers += people.gotNoWord
		b.Duplicates = orders.Duplicates + max(0, min(b.Orders, possible)-possibleBuyers)
		b.Unconfirmed = max(0, b.Orders-possible)
		if replies.Silent {
			b.TurnedAway = max(0, b.TurnedAway-b.Orders)
		}
	}
	b.weighStock(promised-b.TakenBack, people)
	atOnce := b.oversoldAtOnce()
	b.Oversold = max(b.Oversold, atOnce)
	switch {
	case atOnce > 0:
		b.Irreparable = true
	// a cancel on its way can still take an order back
	case b.byRepliesAlone(), b.Counted && !replies.anyCancel && revocable == 0:
		b.Irreparable = b.Oversold+b.Duplicates > 0
	case stock.Units != nil:
		b.Irreparable = promised-revocable > *stock.Units
	}
	b.weighHolds(people.left) // only now, since a late write can mend a stock below zero
	b.Culprits = b.blame(people)
	return b
}

func (b *Balance) byRepliesAlone() bool { return !b.Counted && len(b.Stock.Left) == 0 }

func (b *Balance) weighStock(promised int64, people census) {
	stock := b.Stock
	for id, item := range b.replies.items {
		b.Contested = b.Contested || item.soldOut
		if stock.PerItem > 0 && !stock.Guarded {
			// Kept apart, so that one item's surplus cannot cancel another's oversell.
			b.Oversold += max(0, max(item.promised-b.TakenBack, people.listedByItem[id])-stock.PerItem)
		}
	}
	if stock.Units == nil {
		return
	}
	units := *stock.Units
	b.Oversold = max(b.Oversold, b.Orders-units)
	if !stock.Guarded {
		// A unit that was promised counts, though the store has forgotten it.
		b.Oversold = max(b.Oversold, promised-units)
	}
	for _, left := range stock.Left {
		fall := units - left
		b.LostUpdates = max(b.LostUpdates, b.Orders-fall)
		b.Leaked = max(b.Leaked, fall-b.Orders)
	}
	b.RanOut = b.Orders >= units || len(stock.Left) > 0 && slices.Max(stock.Left) <= 0
	b.Contested = b.Contested || b.RanOut && people.contenders > units
}

// Agrees tells whether the stock, the orders and the replies add up.
func (b *Balance) Agrees() bool { return describe(b.faults()) == "" }
