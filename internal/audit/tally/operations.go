package tally

import (
	"cmp"
	"fmt"
)

// operations has a bit for each operation that a person ran. Those from the eighth on share one.
type operations uint8

// operators are the people who must have an order and ran the same operations, and whose order
// is listed as gone or is not.
type operators struct {
	ran  operations
	gone bool
}

// Operate notes that a person has begun an operation. What it does is not known: a refund takes
// their order back, a webhook leaves it, and a job may free the units that others hold.
func (r *Replies) Operate(person int64, operation int) {
	if person <= 0 || person > mostPeople {
		return
	}
	r.heard = reaching(r.heard, person)
	r.ran = reaching(r.ran, person)
	r.heard[person] |= operated
	r.ran[person] |= 1 << min(operation, 7)
	r.holds.mayBeFreed = r.holds.mayBeFreed || !r.heard[person].any(sold)
}

// MayReturn notes that a person's unit may go back to the stock from now on.
func (r *Replies) MayReturn(person int64, item int32) {
	if person <= 0 || person > mostPeople {
		return
	}
	r.heard = reaching(r.heard, person)
	if r.heard[person]&(sold|mayReturn) == sold {
		r.item(item).standing--
	}
	r.heard[person] |= mayReturn
}

// oversoldAtOnce counts the people beyond the stock who had a unit at one time. Whatever was
// given back later hides them from the final counts.
func (b *Balance) oversoldAtOnce() (people int64) {
	if b.Stock.Units == nil || b.Stock.Guarded {
		return 0
	}
	for _, item := range b.replies.items {
		people += max(0, item.mostStanding-cmp.Or(b.Stock.PerItem, *b.Stock.Units))
	}
	return people
}

// Resold counts the people beyond the stock who were told sold. In a balance that agrees, theirs
// are units that others gave back.
func (b *Balance) Resold() int64 {
	if b.Stock.Units == nil {
		return 0
	}
	return max(0, b.toldSold-*b.Stock.Units)
}

// takenBackByRule tells whether the orders that are gone are just those of everybody who ran certain operations,
// as with refunds. If only some of them are gone, they may as well have been lost.
func (b *Balance) takenBackByRule() bool {
	for takers := range 1 << 8 {
		var orders int64
		for group, people := range b.operators {
			taken := group.ran&operations(takers) != 0
			if taken && b.Listed && !group.gone {
				orders = -1
				break
			} else if taken {
				orders += people
			}
		}
		if orders == b.TakenBack {
			return orders == 0 || !b.byRepliesAlone()
		}
	}
	return false
}

// Unexplained says what the operations, or the buyers who walked away, may be hiding.
func (b *Balance) Unexplained() string {
	switch {
	case !b.takenBackByRule():
		return fmt.Sprintf("%d of the buyers who were told sold, and who also ran an operation, can have no order. "+
			"That may be the operation's doing, or a lost order or an oversell. Give --list-orders, "+
			"and if an operation gives the order back, name it cancel", b.TakenBack)
	case b.heldTooMany():
		return fmt.Sprintf("%d buyers held a unit at once, from a stock of %d. Unless their holds expired within %v, "+
			"the service oversells, and those who walked away hide it: run the sale without leave",
			b.replies.holds.atOnce, *b.Stock.Units, shortestHold)
	case b.Held > b.replies.holds.abandoned:
		return Plural(b.Held, "unit") + " left the stock with no order, and may have leaked. " +
			"If buyers who walked away hold them, give the step that takes a unit its sold-out reply"
	case b.unpromised:
		return "buyers who walked away have orders, so a lost order could hide in the count: give --list-orders"
	}
	return ""
}
