package promise

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// liveness reports the calls that were refused, left waiting or failed while nothing can have
// stood in their way. It holds an excused call to nothing.
func (k *lock) liveness() {
	k.findObstacles()
	k.checkHindrance()
	refusals := 0
	for _, c := range k.calls {
		end := min(c.Answered, k.history.End)
		if !c.Release && c.Wait == 0 {
			freeSince, inVain := k.refusedInVain(c)
			refusals++
			if !inVain {
				refusals = 0
			} else if refusals == k.allow.RefusalsInARow {
				k.report(end, k.explainRefusal(c, freeSince))
			}
		}
		if c.excused || end > k.end {
			continue
		}
		k.checkAnswer(c, end)
		if c.Wait > 0 {
			k.checkWaking(c)
			k.checkSpinning(c, end)
		}
	}
}

// blame reports what went wrong with a call. After a fault, that breaks recovery too.
func (k *lock) blame(c *call, at time.Duration, v Violation) {
	k.report(at, v.also(k.recovered(c.Process, c.Sent), Recovery))
}

// checkAnswer looks for an answer that came too late or too early, or that nothing justifies.
func (k *lock) checkAnswer(c *call, end time.Duration) {
	took := end - c.Sent
	late := took > k.longestCall(c)+k.delay(0, c.Sent, end)
	heldUp := k.delay(c.Process, c.Sent, end)
	failed := c.Answer == Failed && heldUp == 0 && !k.refusedByError(c)
	holds := slices.ContainsFunc(standing(k.holds, end), func(h *hold) bool { return h.Owner == c.Owner })
	asked := fmt.Sprintf("%s asked for the lock with a wait of %s", c, span(c.Wait))
	var v Violation
	switch {
	case c.Release && c.Answer != Unanswered:
		return
	case late && c.Release:
		v = broke(EndedLate, Release, "The release of %s had not returned after %s.", c, span(took))
	case late && c.Cancelled > 0:
		v = broke(EndedLate, Waiting, "%s cancelled its wait, but the acquire had not returned %s later.",
			c, span(end-c.Cancelled))
	case late:
		v = broke(EndedLate, Waiting, "%s, but the acquire had not returned after %s.", asked, span(took))
	case failed && k.recovered(c.Process, c.Sent):
		v = broke(Erred, Recovery, "More than a lease later, an acquire by %s still failed: %s.", c, c.Error)
	case failed:
		v = broke(Erred, Waiting, "%s. Nothing was wrong with the server, but after %s the acquire failed: %s.",
			asked, span(took), c.Error)
	case c.Answer == No && took+heldUp < k.shortestWait(c):
		v = broke(GaveUpEarly, Waiting, "%s, but gave up after %s.", asked, span(took))
	case c.Answer == No && k.Reentrant && !c.Shared && holds:
		k.report(end, broke(ReentryRefused, Reentry, "%s held the lock and asked for it again, and was refused.", c))
		return
	default:
		return
	}
	k.blame(c, end, v)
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
func (k *lock) refusedByError(c *call) bool {
	onTime := c.took() >= times(1-k.allow.EarlyEnd, c.waited())
	return onTime && k.contended(c, filter(k.edges, func(e edge) bool { return e.hold != nil || e.queued }))
}

// contended tells whether the lock may have been taken during a call, or just before it.
func (k *lock) contended(c *call, edges []edge) bool {
	met := k.vacancies(c, edges)
	if len(met) != 1 {
		return true
	}
	return met[0].until < min(c.Answered, k.end) || met[0].after != nil && met[0].from+k.slack() >= c.Sent
}

// refusedInVain tells whether a try was refused though the lock had long had room for it,
// and nobody else was asking.
func (k *lock) refusedInVain(c *call) (freeSince time.Duration, inVain bool) {
	if c.excused || c.Answer != No || c.Answered > k.end || k.contended(c, k.edges) {
		return 0, false
	}
	freeSince = k.vacancies(c, k.edges)[0].from
	for _, other := range k.acquires {
		// A fair lock keeps a freed lock for its waiter, however slow that is.
		ahead := other.Wait > 0 || other.Answered > c.Sent || k.struckDuring(other)
		if other != c && other.Sent < c.Answered && ahead {
			freeSince = max(freeSince, other.ended())
		}
	}
	return freeSince, c.Sent-freeSince > k.slack()+k.delay(0, freeSince, c.Answered)
}

// checkWaking looks for the vacancies that a waiter took too long to notice.
func (k *lock) checkWaking(c *call) {
	for _, v := range k.vacancies(c, k.edges) {
		waited := max(0, v.from-c.Sent)
		allowed := k.slack() + times(k.allow.Handovers+k.allow.HandoversASecond*waited.Seconds(), k.Handover)
		if waited > 0 && v.after.expires {
			allowed += k.leases(k.allow.SleepPastExpiry)
		}
		v.from = c.Sent + waited
		if c.Cancelled > 0 {
			v.until = min(v.until, c.Cancelled)
		}
		if v.until-v.from > allowed+k.delay(0, v.from, v.until) {
			k.blame(c, v.until, k.explainOversleeping(c, v))
		}
	}
}

// checkHindrance looks for waiters that hold up their whole process. Each delay may be too short to count
// by itself, so it compares the tries beside a waiter with the others, which the machine slows just as much.
func (k *lock) checkHindrance() {
	tries := filter(k.holds, func(h *hold) bool { return h.Wait == 0 && !h.excused && !h.Filler })
	slices.SortFunc(tries, func(a, b *hold) int { return cmp.Compare(a.took(), b.took()) })
	alone := filter(tries, func(h *hold) bool {
		return !slices.ContainsFunc(k.history.Calls, func(c Call) bool {
			return c.Process == h.Process && c.Wait > 0 && c.openAt(h.Sent)
		})
	})
	if len(alone) < k.allow.HinderedTries {
		return
	}
	usual := alone[len(alone)/2].took()
	slow := filter(tries, func(h *hold) bool {
		return !slices.Contains(alone, h) && h.took() > 2*usual+k.allow.Hindrance
	})
	if len(slow) >= k.allow.HinderedTries {
		h := slow[len(slow)/2]
		k.report(h.Answered, broke(Hinders, Waiting, "A waiter holds up its whole process. While others in its "+
			"process waited, %s needed %s to acquire a lock that was free. With no waiter about, that takes %s.",
			h, span(h.took()), span(usual)))
	}
}

// checkSpinning looks at the requests that process 1 sent while the waiter had its only open call.
// A busy machine makes gaps longer and never shorter, so it can hide a spin but not cause one.
func (k *lock) checkSpinning(c *call, end time.Duration) {
	from := c.Sent + k.allow.BriefSpin
	sent := filter(k.history.Requests, func(r Request) bool { return from <= r.At && r.At <= end })
	if c.Process != 1 || len(sent) < k.allow.SpinRequests {
		return
	}
	repeats := map[string]int{}
	var previous time.Duration
	firstBurst := never
	for _, r := range sent {
		accompanied := slices.ContainsFunc(k.history.Calls, func(other Call) bool {
			return other.Process == 1 && other.Sent != c.Sent && other.openAt(r.At)
		})
		if r.At-previous >= k.allow.SpinGap || accompanied {
			clear(repeats)
		}
		previous = r.At
		repeats[r.Shape]++
		// One try may ask for each of a semaphore's permits in turn.
		if repeats[r.Shape] < k.allow.SpinRepeats+k.Permits {
			continue
		}
		firstBurst = min(firstBurst, r.At)
		if r.At-firstBurst >= k.allow.BriefSpin {
			k.blame(c, end, broke(Spins, Waiting,
				"While %s waited for the lock, it asked the server again and again without a pause: %d requests in %s.",
				c, len(sent), span(end-from)))
			return
		}
	}
}
