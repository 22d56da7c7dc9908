package promise

import (
	"cmp"
	"slices"
	"time"
)

// A lock is the part of a history that concerns one key.
type lock struct {
	*judge
	calls []Call
	// holds are in the order of their grants.
	holds []*hold
	// horizon is when the history stops making sense.
	horizon time.Duration
}

// A hold runs from an outermost grant to its release.
type hold struct {
	Call
	depth int
	// touched is the last answer that may have restarted the lease.
	touched time.Duration
	// innerRelease, releasing and released are Never for what did not happen.
	innerRelease, releasing, released time.Duration
	// start is the earliest from which its lease may count, and sure the time until
	// which nobody else may be granted.
	start, sure time.Duration
}

func (j *judge) lockOf(key string) *lock {
	l := &lock{judge: j, horizon: Never}
	open := map[string]*hold{}
	for _, c := range j.Calls {
		if c.Key != key {
			continue
		}
		l.calls = append(l.calls, c)
		switch h := open[c.Owner]; {
		case h == nil && c.granted():
			open[c.Owner] = &hold{Call: c, depth: 1, touched: c.Answered, innerRelease: Never, releasing: Never, released: Never}
			l.holds = append(l.holds, open[c.Owner])
		case h == nil:
		case !c.Release:
			h.touched = c.Answered
			if c.granted() {
				h.depth++
			}
		case h.depth > 1:
			h.depth, h.touched, h.innerRelease = h.depth-1, c.Answered, min(h.innerRelease, c.Sent)
		default:
			h.releasing, h.released = c.Sent, c.Answered
			delete(open, c.Owner)
		}
	}
	slices.SortStableFunc(l.holds, func(a, b *hold) int { return cmp.Compare(a.Answered, b.Answered) })
	for i, h := range l.holds {
		h.start = l.leaseStart(h, l.holds[:i])
		h.sure = l.sureUntil(h)
	}
	return l
}

// leaseStart allows for a lease that counts from an earlier request of the process:
// one that kept a place in a queue, got the lock for a neighbour, or lost its reply.
func (l *lock) leaseStart(h *hold, earlier []*hold) time.Duration {
	start := h.Sent
	if len(earlier) > 0 {
		last := earlier[len(earlier)-1]
		if last.Process == h.Process && last.releasing > h.Sent && last.releasing < h.Answered {
			return min(start, last.start)
		}
		if _, excused := l.excuseOf(h.Call); !excused {
			start = max(start, min(last.sure, h.Answered)-l.Lease/2)
		}
	}
	for _, c := range l.calls {
		if c.Process == h.Process && !c.Release && !c.granted() && c.Sent < h.Sent && c.Answered+l.Lease > h.Sent {
			if _, excused := l.excuseOf(c); excused {
				start = min(start, c.Sent)
			}
		}
	}
	return start
}

func (l *lock) sureUntil(h *hold) time.Duration {
	sure := min(h.releasing, l.death(h.Process), l.End)
	if !l.Renewed && !l.Leaseless {
		sure = min(sure, h.start+l.shortestLease())
	}
	var last *Fault
	for _, f := range l.Faults {
		if !f.touches(h.Process, h.start-l.Lease, Never) {
			continue
		}
		during := f.End >= h.start
		lost := false
		switch {
		case f.Effect == Forgotten:
			lost = during
		case l.Leaseless:
			lost = during && (f.breaks() || f.Effect == Withheld && l.severe(f))
		case l.Renewed && f.Effect == Stalled:
			lost = during && l.delay(h.Process, f.End-l.Lease, f.End) > l.Moment()
		case l.Renewed:
			again := last != nil && f.Begin-last.End < l.Lease
			lost = during && (f.Effect == Disconnected || f.End-f.Begin > l.Moment() || again)
			last = &f
		}
		if lost {
			sure = min(sure, f.Begin)
		}
	}
	return sure
}

// timely tells whether a grant surely came while its lease ran.
func (l *lock) timely(h *hold) bool {
	_, excused := l.excuseOf(h.Call)
	return !excused || h.sure > h.Answered
}

// A claim is a time in which the lock may rightly be taken.
type claim struct {
	from, until time.Duration
	// expires is set where it ends with a lease, and nobody is told.
	expires bool
	call    Call
	hold    *hold
}

// claims are those that may stand in the way of a call.
func (l *lock) claims(of Call) (claims []claim) {
	for i, h := range l.holds {
		if h.Call != of {
			claims = append(claims, l.claimOf(h, l.holds[i+1:]))
		}
	}
	for _, c := range l.calls {
		if c.Release || c == of {
			continue
		}
		// Even one that was granted: a request that was sent twice may land again later.
		if until, excused := l.excuseOf(c); excused {
			end := max(min(c.Answered, l.death(c.Process)), until)
			claims = append(claims, claim{from: c.Sent, until: end + l.longestLease(), expires: true, call: c})
		}
	}
	return claims
}

func (l *lock) claimOf(h *hold, later []*hold) claim {
	c := claim{from: h.Answered, until: h.released, call: h.Call, hold: h}
	end := min(h.released, l.death(h.Process))
	until, excused := l.excuse(h.Process, h.Sent, end)
	if excused {
		c.until, c.expires = max(end, until)+l.longestLease(), true
	}
	lapse := max(h.touched, until) + l.longestLease()
	// After a failure the server may count one entry more, and take the last release for an inner one.
	miscounted := excused && l.Reentrant && h.releasing < lapse
	if !l.Renewed && !l.Leaseless && !miscounted && lapse < c.until {
		c.until, c.expires = lapse, true
	}
	// Whoever is granted the lock next shows that this hold is over.
	for _, next := range later {
		if next.start > h.Answered && next.Answered > h.touched && l.timely(next) && next.Answered < c.until {
			c.until = next.Answered
		}
	}
	return c
}
