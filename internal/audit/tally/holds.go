package tally

import (
	"cmp"
	"time"
)

// shortestHold is the least time for which a service is taken to keep a unit for a buyer who has walked away.
const shortestHold = time.Second

// holds is what is known of the units that buyers take before they pay.
type holds struct {
	// abandoned counts those with which a buyer walked away, and second those of them that another
	// click of the same person took.
	abandoned, second int64
	firstAbandonedAt  time.Duration
	// atOnce counts the people who got one, and bought it or walked away, before any could have expired.
	atOnce int64
	// mayBeFreed means that an operation could have given some back.
	mayBeFreed bool
}

func (h *holds) add(reply Reply, kind, before heard) {
	if reply.HeldAt == 0 || !kind.any(sold|holding) {
		return
	}
	if kind.any(holding) {
		h.abandoned++
		h.firstAbandonedAt = cmp.Or(h.firstAbandonedAt, reply.At)
	}
	switch {
	case before.any(kind & holding):
		h.second++
	case before.any(sold):
	case h.abandoned == 0 || reply.HeldAt < h.firstAbandonedAt+shortestHold:
		h.atOnce++
	}
}

// weighHolds excuses the units that buyers who walked away may have. They cannot have more than there were.
func (b *Balance) weighHolds(walkedAway int64) {
	b.Held = min(b.Leaked, walkedAway+b.replies.holds.second)
	b.Leaked -= b.Held
	if b.Held > 0 {
		b.Oversold = max(b.Oversold, b.Orders+b.Held-*b.Stock.Units)
	}
}

// heldTooMany tells whether more people had a hold at once than there are units. That a hold takes
// a unit shows in that not all of them were sold.
func (b *Balance) heldTooMany() bool {
	units := b.Stock.Units
	r := b.replies
	mayBeFreed := r.holds.mayBeFreed || r.anyCancel || b.TakenBack > 0
	return units != nil && b.Contested && !mayBeFreed && b.Orders < *units && *units < r.holds.atOnce
}
