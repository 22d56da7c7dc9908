package promise

import (
	"slices"
	"time"
)

// liveness finds the calls that were refused, left waiting or failed while nothing can have
// stood in their way. It holds an excused call to nothing.
func (k *lock) liveness() (symptoms []symptom) {
	edges, refusals := k.obstacles(), 0
	for _, c := range k.calls {
		end := min(c.Answered, k.history.End)
		found := func(kind symptomKind) { symptoms = append(symptoms, symptom{kind: kind, at: end, call: c}) }
		if !c.Release && c.Wait == 0 {
			v, inVain := k.refusedInVain(c, edges)
			if refusals++; !inVain {
				refusals = 0
			} else if refusals == k.allow.RefusalsInARow {
				symptoms = append(symptoms, symptom{kind: refusedThoughFree, at: end, call: c, free: v})
			}
		}
		if c.excused || end > k.end {
			continue
		}
		switch {
		case c.Release && c.Answer != Unanswered:
		case end-c.Sent > k.longestCall(c)+k.delay(0, c.Sent, end):
			found(answeredLate)
		case c.Answer == Failed && k.delay(c.Process, c.Sent, end) == 0 && !k.refusedByError(c, edges):
			found(failedWithoutCause)
		case c.Answer == No && end-c.Sent+k.delay(c.Process, c.Sent, end) < k.shortestWait(c):
			found(gaveUpEarly)
		case c.Answer == No && k.Reentrant && !c.Shared && slices.ContainsFunc(standing(k.holds, end), func(h *hold) bool { return h.Owner == c.Owner }):
			found(refusedToHolder)
		}
		if c.Wait > 0 {
			symptoms = append(symptoms, k.overslept(c, edges)...)
			if k.spins(c) {
				found(spun)
			}
		}
	}
	return symptoms
}

func (k *lock) longestCall(c *call) time.Duration {
	overrun := times(k.allow.Overrun, k.slack()+k.Handover)
	if c.Release {
		return k.Lease + overrun
	}
	return k.roundedUp(c.waited()) + overrun
}

// shortestWait leaves room for a client that skips its last pause, and is not above zero for short waits.
func (k *lock) shortestWait(c *call) time.Duration {
	return c.waited() - times(k.allow.EarlyEnd, c.waited()+k.slack()) - times(k.allow.Handovers, k.Handover)
}

// refusedByError spares an error that comes on time, in place of a refusal. That is a matter of style.
func (k *lock) refusedByError(c *call, edges []edge) bool {
	onTime := c.Answered-c.Sent >= times(1-k.allow.EarlyEnd, c.waited())
	return onTime && k.contended(c, filter(edges, func(e edge) bool { return e.hold != nil || e.queued }))
}

// contended tells whether the lock may have been taken during a call, or just before it.
func (k *lock) contended(c *call, edges []edge) bool {
	met := k.vacancies(c, edges)
	return len(met) != 1 || met[0].until < min(c.Answered, k.end) || met[0].after != nil && met[0].from+k.slack() >= c.Sent
}

// refusedInVain tells whether a try was refused though the lock had long had room for it,
// and nobody else was asking.
func (k *lock) refusedInVain(c *call, edges []edge) (vacancy, bool) {
	if c.excused || c.Answer != No || c.Answered > k.end || k.contended(c, edges) {
		return vacancy{}, false
	}
	v := k.vacancies(c, edges)[0]
	for _, other := range k.acquires {
		// A fair lock keeps a freed lock for its waiter, however slow that is.
		if other != c && other.Sent < c.Answered && (other.Wait > 0 || other.Answered > c.Sent || k.struck(other.Process, other.Sent, other.Answered)) {
			v.from = max(v.from, min(other.Answered, k.death(other.Process)))
		}
	}
	return v, c.Sent-v.from > k.slack()+k.delay(0, v.from, c.Answered)
}

// overslept finds the vacancies that a waiter took too long to notice.
func (k *lock) overslept(c *call, edges []edge) (symptoms []symptom) {
	for _, v := range k.vacancies(c, edges) {
		waited := max(0, v.from-c.Sent)
		allowed := k.slack() + times(k.allow.Handovers+k.allow.HandoversASecond*waited.Seconds(), k.Handover)
		if waited > 0 && v.after.expires {
			allowed += k.leases(k.allow.SleepPastExpiry)
		}
		if c.Cancelled > 0 {
			v.until = min(v.until, c.Cancelled)
		}
		if v.from = c.Sent + waited; v.until-v.from > allowed+k.delay(0, v.from, v.until) {
			symptoms = append(symptoms, symptom{kind: waitedThoughFree, at: v.until, call: c, free: v})
		}
	}
	return symptoms
}

// spins looks at the requests that process 1 sent while the waiter had its only open call.
// A busy machine makes gaps longer and never shorter, so it can hide a spin but not cause one.
func (k *lock) spins(c *call) bool {
	others := filter(k.history.Calls, func(other Call) bool { return other.Process == c.Process && other.Sent != c.Sent })
	repeats, previous, firstBurst := map[string]int{}, time.Duration(0), never
	sent := filter(k.history.Requests, func(r Request) bool { return c.Sent+k.allow.BriefSpin <= r.At && r.At <= c.Answered })
	if c.Process != 1 || len(sent) < k.allow.SpinRequests {
		return false
	}
	for _, r := range sent {
		if r.At-previous >= k.allow.SpinGap || slices.ContainsFunc(others, func(other Call) bool { return other.Sent <= r.At && r.At <= other.Answered }) {
			clear(repeats)
		}
		previous = r.At
		// One try may ask for each of a semaphore's permits in turn.
		if repeats[r.Shape]++; repeats[r.Shape] < k.allow.SpinRepeats+k.Model.Permits {
			continue
		}
		if firstBurst = min(firstBurst, r.At); r.At-firstBurst >= k.allow.BriefSpin {
			return true
		}
	}
	return false
}
