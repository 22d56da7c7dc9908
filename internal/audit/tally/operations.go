package tally

import "fmt"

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
	r.mayHaveFreed = r.mayHaveFreed || !r.heard[person].any(sold)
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
	case b.Held > b.replies.holders:
		return Plural(b.Held, "unit") + " left the stock with no order, and may have leaked. " +
			"If buyers who walked away hold them, give the step that takes a unit its sold-out reply"
	case b.unpromised:
		return "buyers who walked away have orders, so a lost order could hide in the count: give --list-orders"
	}
	return ""
}
