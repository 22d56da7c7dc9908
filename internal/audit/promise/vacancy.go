package promise

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/audit/lockmodel"
)

// An obstacle is a time in which a hold, or what is left of an acquire, may have stood in the way of others.
type obstacle struct {
	from, until time.Duration
	// expires is set where it ends with a lease, and nobody is told.
	expires bool
	// queued marks a writer that only waits. A lock may keep new readers out for it.
	queued bool
	// local marks one that stands only in the way of its own process.
	local bool
	call  *call
	// hold is nil for what a call may have left, which can keep everyone out.
	hold *hold
}

// An edge is the beginning or the end of an obstacle.
type edge struct {
	at     time.Duration
	change int
	*obstacle
}

func (k *lock) findObstacles() {
	add := func(o obstacle) { k.edges = append(k.edges, edge{o.from, 1, &o}, edge{max(o.from, o.until), -1, &o}) }
	for _, h := range k.holds {
		// A hold is in the way until the latest moment at which a sound lock ends it. While its
		// owner lives and has not released it, that is only known once others have taken its place.
		o := obstacle{from: h.Answered, until: h.over, call: h.call, hold: h}
		if lastRequest, excused := k.excuse(h.Process, h.Sent, h.over, never); excused {
			o.until = max(h.over, lastRequest) + k.longestLease()
			o.expires = true
		}
		o.until = min(o.until, k.displaced(h.call, h.touched))
		add(o)
		if k.LocalMutex && h.over > o.until {
			add(obstacle{from: o.until, until: h.over, local: true, call: h.call, hold: h})
		}
	}
	// A queue may give each dead waiter its turn.
	dead := filter(k.acquires, func(c *call) bool { return c.Wait > 0 && c.Answered > c.died })
	for _, c := range k.calls {
		lingers := k.longestLease()
		if slices.Contains(dead, c) {
			lingers *= time.Duration(len(dead))
		}
		// Even a call that was granted, because a request that was sent twice may land again later.
		// A lock with several holders may guard its count with a mutex, which even a release can leave taken.
		if c.excused && (!c.Release || k.Model != lockmodel.Model{}) {
			add(obstacle{from: c.Sent, until: max(c.ended(), c.excusedUntil) + lingers, expires: true, call: c})
		} else if k.ReadWrite && !c.Shared && c.Wait > 0 {
			add(obstacle{from: c.Sent, until: c.ended(), queued: true, call: c})
		}
		// A call may answer first and clean up in the background, where a fault can still hit it.
		if !c.excused && (c.Release || !c.Granted()) && c.Answer != Unanswered {
			if until, struck := k.excuse(c.Process, c.Answered, c.Answered+k.slack(), 0); struck {
				add(obstacle{from: c.Answered, until: until + k.longestLease(), expires: true, call: c})
			}
		}
	}
	slices.SortStableFunc(k.edges, func(a, b edge) int { return cmp.Compare(a.at, b.at) })
}

// displaced is when the lock first proved to have no room for what a call may have left, after a time.
func (k *lock) displaced(c *call, after time.Duration) time.Duration {
	for _, next := range k.holds {
		if next.Answered > after && next.leaseStart > c.Sent && next.timely() &&
			!slices.ContainsFunc(next.beside, func(h *hold) bool { return h.call == c }) &&
			!k.Admits(holders(next.beside).With(c.Shared), next.Shared) {
			return next.Answered
		}
	}
	return never
}

// A vacancy is a time in which the lock surely had room for a caller.
type vacancy struct {
	from, until time.Duration
	// after is the obstacle whose end made room. It is nil if there never was one.
	after *obstacle
}

// vacancies are those that a call met, by the edges of the obstacles.
func (k *lock) vacancies(c *call, edges []edge) (found []vacancy) {
	var inTheWay lockmodel.Holders
	var v vacancy
	free := true
	end := min(c.Answered, k.end)
	for _, e := range edges {
		if e.at >= end {
			break
		}
		switch {
		case e.call == c, e.queued && !c.Shared, e.local && e.call.Process != c.Process:
			continue
		case e.hold == nil:
			inTheWay.Exclusive += e.change * k.Capacity()
		case e.call.Shared:
			inTheWay.Shared += e.change
		default:
			inTheWay.Exclusive += e.change
		}
		wasFree := free
		free = k.Admits(inTheWay, c.Shared)
		if free && !wasFree {
			v = vacancy{from: e.at, after: e.obstacle}
		} else if wasFree && !free && e.at > max(v.from, c.Sent) {
			found = append(found, vacancy{v.from, e.at, v.after})
		}
	}
	if free && end >= c.Sent {
		found = append(found, vacancy{v.from, end, v.after})
	}
	return found
}
