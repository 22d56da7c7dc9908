package promise

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/audit/lockmodel"
)

// A lock is the part of a history that concerns one key.
type lock struct {
	faults
	history History
	// end is when the history ends, or stops making sense.
	end time.Duration
	// calls and acquires are in the order in which they were sent, and holds in that of their grants.
	calls, acquires []*call
	holds           []*hold
	// edges are those of everything that may have stood in a caller's way, in the order of time.
	edges []edge
	found []Violation
}

// A call is excused if one of its requests may have failed or timed out. Such a request may or
// may not have had its effect, at any time up to excusedUntil.
type call struct {
	Call
	excused      bool
	excusedUntil time.Duration
	// died is when its process was killed, or never.
	died time.Duration
}

// ended is when it was answered, or its process died.
func (c *call) ended() time.Duration { return min(c.Answered, c.died) }

func (k *lock) struckDuring(c *call) bool { return k.struck(c.Process, c.Sent, c.Answered) }

// A hold runs from an outermost grant to its release.
type hold struct {
	*call
	depth int
	// touched is the last answer that may have restarted the lease.
	touched time.Duration
	// innerRelease, releasing and released are never for what did not happen.
	innerRelease, releasing, released time.Duration
	releaseError                      string
	// over is when it was released, or its process died.
	over time.Duration
	// leaseStart is the earliest from which its lease may count. sureUntil is the earliest at
	// which it may have ended: it surely stood from its grant until then.
	leaseStart, sureUntil time.Duration
	// beside are the holds that surely stood when it was granted.
	beside []*hold
}

func (l limits) locksOf(history History) (locks []*lock) {
	f := l.faultsOf(history)
	byKey := map[string]*lock{}
	for _, c := range history.Calls {
		k := byKey[c.Key]
		if k == nil {
			k = &lock{faults: f, history: history, end: history.End}
			byKey[c.Key] = k
			locks = append(locks, k)
		}
		k.calls = append(k.calls, k.excused(c))
	}
	for _, k := range locks {
		k.acquires = filter(k.calls, func(c *call) bool { return !c.Release })
		k.findHolds()
	}
	return locks
}

func (k *lock) excused(recorded Call) *call {
	c := &call{Call: recorded, died: k.first(recorded.Process, 0, isDeath)}
	ownHangUp := never
	if c.Cancelled > 0 && c.Answer == Failed {
		c.Answer = No // many languages cancel by raising an error
	}
	if c.Wait > 0 && c.Answer == No {
		ownHangUp = c.Sent + times(1-k.allow.OwnHangUp, c.waited())
	}
	c.excusedUntil, c.excused = k.excuse(c.Process, c.Sent, c.Answered, ownHangUp)
	return c
}

func (k *lock) findHolds() {
	open := map[string]*hold{}
	for _, c := range k.calls {
		h := open[c.Owner]
		switch {
		case h == nil && c.Granted():
			h = &hold{call: c, depth: 1, touched: c.Answered, innerRelease: never, releasing: never, released: never}
			open[c.Owner] = h
			k.holds = append(k.holds, h)
		case h == nil:
		case !c.Release:
			h.touched = c.Answered
			if c.Granted() {
				h.depth++
			}
		case h.depth > 1:
			h.depth--
			h.touched = c.Answered
			h.innerRelease = min(h.innerRelease, c.Sent)
		default:
			h.releasing, h.released = c.Sent, c.Answered
			h.releaseError = c.Error
			delete(open, c.Owner)
		}
	}
	slices.SortStableFunc(k.holds, func(a, b *hold) int { return cmp.Compare(a.Answered, b.Answered) })
	for i, h := range k.holds {
		h.over = min(h.released, h.died)
		h.beside = standing(k.holds[:i], h.Answered)
		h.leaseStart = k.leaseStart(h, k.holds[:i])
		h.sureUntil = k.earliestEnd(h)
	}
}

// standing are those of the holds that surely stood at a time.
func standing(holds []*hold, at time.Duration) []*hold {
	return filter(holds, func(h *hold) bool { return h.Answered <= at && at < h.sureUntil })
}

func holders(holds []*hold) (count lockmodel.Holders) {
	for _, h := range holds {
		count = count.With(h.Shared)
	}
	return count
}

func (k *lock) admits(holds []*hold, shared bool) bool { return k.Admits(holders(holds), shared) }

// leaseStart allows for a lease that counts from an earlier request of the process: one that
// got the lock for a neighbour, kept a place in a queue, or lost its reply.
func (k *lock) leaseStart(h *hold, earlier []*hold) time.Duration {
	before := last(earlier, func(e *hold) bool { return h.Sent < e.releasing && e.releasing < h.Answered })
	if before != nil && before.Process == h.Process {
		return min(h.Sent, before.leaseStart)
	}
	start := h.Sent
	rivals := filter(earlier, func(e *hold) bool { return !h.excused && e.sureUntil > h.Sent })
	for _, e := range rivals {
		full := min(e.sureUntil, h.Answered)
		if !k.admits(standing(rivals, full-1), h.Shared) {
			start = max(start, full-k.leases(k.allow.QueuedLease))
		}
	}
	for _, c := range k.acquires {
		if c.excused && c.Process == h.Process && !c.Granted() && c.Sent < h.Sent && c.Answered+k.Lease > h.Sent {
			start = min(start, c.Sent)
		}
	}
	return start
}

// earliestEnd is the first moment at which a sound lock may have ended a hold.
func (k *lock) earliestEnd(h *hold) time.Duration {
	end := min(h.releasing, h.died, k.end, k.first(h.Process, h.leaseStart, isForgetting))
	switch {
	case k.Leaseless:
		endsSession := func(s audit.Strike) bool { return k.disrupts(s) || s.HungUp != 0 }
		return min(end, k.first(h.Process, h.leaseStart, endsSession))
	case k.Renewed:
		return min(end, k.starved(h.Process, h.leaseStart, false), k.starved(h.Process, h.leaseStart, true))
	}
	return min(end, h.leaseStart+k.shortestLease())
}

// timely tells whether a hold surely stood when its owner heard of the grant. A grant that
// was held up may have come and gone before that.
func (h *hold) timely() bool { return !h.excused || h.sureUntil > h.Answered }
