package promise

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
)

// explain names the likeliest cause of a symptom, and the promises that it breaks.
func (k *lock) explain(s symptom) Violation {
	var v Violation
	switch c := s.call; s.kind {
	case overlap:
		// Whatever the cause, the lock had more holders than it allows.
		v = k.explainOverlap(s).also(true, Exclusion)
	case grantWithoutServer:
		v = broke(GrantedOnFault, Exclusion, "%s acquired the lock, though none of its requests had reached the server.", who(c))
	case tokenTooLow:
		v = broke(FenceDidNotRise, Fence, "%s held the lock with token %d. %s acquired it later and got token %d, which is not higher.",
			who(s.holds[0].call), s.holds[0].Fence, who(c), c.Fence)
	case refusedToHolder:
		v = broke(ReentryRefused, Reentry, "%s held the lock and asked for it again, and was refused.", who(c))
	case refusedThoughFree:
		v = k.explainRefusal(s)
	default:
		v = k.explainCall(s).also(k.recovered(c.Process, c.Sent), Recovery)
	}
	v.At, v.Evidence = s.at, k.background(s.at)+v.Evidence
	v.Promises = filter(Names(), func(name string) bool { return slices.Contains(v.Promises, name) })
	return v
}

func broke(rule Rule, promise, format string, arguments ...any) Violation {
	return Violation{Rule: rule, Promises: []string{promise}, Evidence: fmt.Sprintf(format, arguments...)}
}

func (v Violation) also(applies bool, promise string) Violation {
	if applies {
		v.Promises = append(v.Promises, promise)
	}
	return v
}

// explainOverlap goes by what happened between the grant of the hold that was lost and that of the intruder.
func (k *lock) explainOverlap(s symptom) Violation {
	intruder, victim := s.call, s.holds[0]
	if i := slices.IndexFunc(s.holds, func(h *hold) bool { return !h.Filler }); i >= 0 {
		victim = s.holds[i]
	}
	together, age := k.together(intruder, victim, s.holds), s.at-victim.leaseStart
	// A renewal that has stopped shows only when the last lease is over.
	overdue := k.Renewed && age > k.leases(k.allow.RenewalDue)
	failedGrant := last(s.holds, func(h *hold) bool { return k.broke(h.Process, h.Sent, h.Answered) })
	released, refused := k.lateRelease(victim, s.at), k.failedAcquire(victim, intruder)
	switch {
	case victim.innerRelease < s.at:
		return broke(FreedByInner, Reentry, "%s acquired the lock twice and released it only once. %s", victim.Owner, together).also(overdue, Renewal)
	case failedGrant != nil && !overdue:
		return broke(GrantedOnFault, Exclusion, "%s was told that it had the lock all the same. %s", failedGrant.Owner, together)
	case released != nil && overdue && age >= k.shortestLease():
		// A lease that ran out and one that was deleted look the same to the next owner.
		return broke(FreedAnother, Release, "%s That was %s after %s acquired it. Either its lease of %s was not renewed, or the release of %s ended its hold.",
			together, span(s.at-victim.Answered), victim.Owner, span(k.Lease), who(released.call)).also(true, Renewal)
	case released != nil && (!k.admits([]*hold{released}, victim.Shared) || released.sureUntil < released.releasing):
		return broke(FreedAnother, Release, "The hold of %s was over, and %s held the lock. Then %s's late release freed %s's hold. %s",
			who(released.call), who(victim.call), released.Owner, victim.Owner, together).also(overdue, Renewal)
	case released != nil:
		return broke(FreedAnother, Release, "The release of %s also ended the hold of %s. %s", who(released.call), who(victim.call), together).also(overdue, Renewal)
	case intruder.excused && k.struck(intruder.Process, intruder.Sent, intruder.Answered):
		return broke(GrantedOnFault, Exclusion, "%s", together)
	case overdue && age >= k.shortestLease() || k.Renewed && k.broke(victim.Process, victim.Answered, s.at):
		return broke(NotRenewed, Renewal, "%s %s", together, k.notRenewed(victim, s.at))
	case refused != nil && !overdue:
		return broke(FreedByRefused, Release, "An acquire by %s ended without the lock, but it freed %s's hold. %s", who(refused), victim.Owner, together)
	case !k.Leaseless && max(intruder.Sent-victim.Answered, victim.Answered-victim.Sent) > k.leases(k.allow.MidLease) || overdue:
		return broke(CutShort, Lease, "%s %s had held it for only %s of a lease of %s.", together, victim.Owner, span(s.at-victim.Answered), span(k.Lease)).also(overdue, Renewal)
	}
	return broke(GrantedTwice, Exclusion, "%s", together)
}

// notRenewed is the sentence that says how a renewed hold was lost.
func (k *lock) notRenewed(h *hold, at time.Duration) string {
	held := fmt.Sprintf("That was %s after %s acquired it", span(at-h.Answered), h.Owner)
	switch {
	case at-h.Answered >= k.shortestLease():
		return fmt.Sprintf("%s, so its lease of %s was not renewed.", held, span(k.Lease))
	case at-h.leaseStart >= k.shortestLease():
		return fmt.Sprintf("%s. Its lease of %s began before the reply arrived, and was not renewed.", held, span(k.Lease))
	}
	return fmt.Sprintf("%s, which is less than its lease of %s. So the lock gave up the hold after the failure.", held, span(k.Lease))
}

// together is the sentence that says who held the lock at once.
func (k *lock) together(intruder *call, victim *hold, holds []*hold) string {
	how := "acquired the lock"
	if intruder.Wait > 0 {
		how = "waited for " + span(intruder.Answered-intruder.Sent) + " and then " + how
	}
	if k.Model.Permits > 1 {
		return fmt.Sprintf("%s %s while %s and %d more owners still held all its %d permits.", who(intruder), how, who(victim.call), len(holds)-1, k.Model.Permits)
	}
	where := "different processes"
	if intruder.Process == victim.Process {
		where = "the same process"
	}
	return fmt.Sprintf("%s %s while %s still held it. The two are in %s.", who(intruder), how, who(victim.call), where)
}

// lateRelease is another hold whose release may have reached the server during h.
func (k *lock) lateRelease(h *hold, before time.Duration) *hold {
	return last(k.holds, func(other *hold) bool {
		until, _ := k.excuse(other.Process, other.releasing, other.released, never)
		delayed := other.released > h.Answered && k.struck(other.Process, other.releasing, other.released)
		return other != h && other.releasing < before && (other.releasing > h.Answered || until > h.Answered || delayed)
	})
}

// failedAcquire is the last one to end without the lock during h, if the intruder got in at once after it.
func (k *lock) failedAcquire(h *hold, intruder *call) *call {
	return last(k.acquires, func(c *call) bool {
		return !c.Granted() && c.Answered <= intruder.Sent && max(c.Answered, c.excusedUntil) > h.Answered &&
			(intruder.Wait == 0 || intruder.Answered-intruder.Sent < k.shortestWait(intruder))
	})
}

// explainRefusal looks for what may be left in the lock: a hold or an acquire that has ended,
// and whose place nobody has taken since.
func (k *lock) explainRefusal(s symptom) Violation {
	c := s.call
	suspected := func(other *call, ended time.Duration) bool {
		landed := min(other.Answered, ended)
		if !other.Granted() && other.excusedUntil < c.Sent {
			landed = max(landed, other.excusedUntil) // its request may arrive after it has timed out
		}
		return ended < c.Sent && (!other.Shared || !c.Shared) && k.displaced(other, landed) > s.at
	}
	ended := func(h *hold) bool { return suspected(h.call, min(h.released, k.death(h.Process))) }
	dead := last(k.holds, func(h *hold) bool { return ended(h) && k.death(h.Process) < h.released })
	released := last(k.holds, func(h *hold) bool { return ended(h) && !h.Filler })
	losers := filter(k.acquires, func(other *call) bool {
		return !other.Granted() && suspected(other, min(other.Answered, k.death(other.Process)))
	})
	// An acquire that met a fault or was cancelled is likelier to leave something than one that only waited.
	loser := cmp.Or(
		last(losers, func(other *call) bool {
			return other.Cancelled > 0 || k.struck(other.Process, other.Sent, other.Answered)
		}),
		last(losers, func(other *call) bool { return other.Wait > 0 }))
	// lost is a hold whose place was taken before its owner let go, in a process that lives on.
	lost := last(k.holds, func(h *hold) bool {
		return !h.Filler && k.death(h.Process) > s.at && k.displaced(h.call, h.Answered) < min(h.releasing, s.at)
	})
	until := k.lastRefusal(c)
	still := func(since time.Duration) string {
		return fmt.Sprintf("%s later, %s was still refused the lock", span(until.Sent-since), who(until))
	}
	switch {
	case loser != nil && k.death(loser.Process) < loser.Answered:
		return broke(DeadHolder, Lease, "%s died during its acquire. %s, though the lease is %s.", who(loser), still(k.death(loser.Process)), span(k.Lease)).also(loser.Wait > 0, Waiting)
	case dead != nil:
		v := broke(DeadHolder, Lease, "%s died while it held the lock. %s, though the lease is %s.", who(dead.call), still(k.death(dead.Process)), span(k.Lease))
		if earlier := last(k.holds, func(h *hold) bool { return !h.Filler && h.Answered < dead.Answered && k.death(h.Process) > s.at }); earlier != nil {
			v.Rule, v.Evidence = Prolonged, v.Evidence+" "+who(earlier.call)+" had held the lock before, and its process may be keeping the lease alive."
			v = v.also(true, Release).also(k.Renewed, Renewal)
		}
		return v
	case k.Renewed && lost != nil && released != nil && lost.releasing > released.Answered:
		return broke(Retaken, Renewal, "%s lost the lock to %s, who then released it. %s, as if %s's renewal were keeping it taken.",
			who(lost.call), who(released.call), still(released.released), lost.Owner)
	case loser != nil:
		how := "ended"
		if loser.Cancelled > 0 {
			how = "was cancelled and ended"
		}
		return broke(LeftBehind, Waiting, "An acquire by %s %s without the lock, but left something behind. The lock should then have been free. %s.", who(loser), how, still(s.free.from))
	case released == nil:
		return broke(NotAdmitted, Waiting, "%s was refused the lock, though it had room for another holder.", who(c)).also(k.recovered(c.Process, c.Sent), Recovery)
	}
	return k.notFreed(released, still(released.released)).
		also(k.Renewed && (until.Sent-released.released > k.longestLease()+k.slack() || k.first(0, 0, isForgetting) < s.at || k.struck(1, 0, released.Sent)), Renewal).
		also(k.recovered(c.Process, c.Sent), Recovery)
}

func (k *lock) notFreed(h *hold, consequence string) Violation {
	how := "released the lock"
	if h.releaseError != "" {
		how = "tried to release the lock, and got the error \"" + h.releaseError + "\""
	}
	return broke(NotFreed, Release, "%s %s. %s.", who(h.call), how, consequence).
		also(h.innerRelease != never, Reentry).also(k.recovered(h.Process, h.releasing), Recovery)
}

// lastRefusal is the end of the run of refusals that c is part of.
func (k *lock) lastRefusal(c *call) *call {
	for _, next := range k.acquires[slices.Index(k.acquires, c):] {
		if next.Answer != No {
			break
		}
		c = next
	}
	return c
}

// explainCall tells of a call that took too long, ended too soon or failed.
func (k *lock) explainCall(s symptom) Violation {
	c, took := s.call, span(s.at-s.call.Sent)
	asked := fmt.Sprintf("%s asked for the lock with a wait of %s", who(c), span(c.Wait))
	switch {
	case s.kind == waitedThoughFree:
		return k.explainOversleeping(s)
	case s.kind == spun:
		sent := len(filter(k.history.Requests, func(r Request) bool { return c.Sent < r.At && r.At < s.at }))
		return broke(Spins, Waiting, "While %s waited for the lock, it asked the server again and again without a pause: %d requests in %s.", who(c), sent, took)
	case s.kind == gaveUpEarly:
		return broke(GaveUpEarly, Waiting, "%s, but gave up after %s.", asked, took)
	case s.kind == answeredLate && c.Release:
		return broke(EndedLate, Release, "The release of %s had not returned after %s.", who(c), took)
	case s.kind == answeredLate && c.Cancelled > 0:
		return broke(EndedLate, Waiting, "%s cancelled its wait, but the acquire had not returned %s later.", who(c), span(s.at-c.Cancelled))
	case s.kind == answeredLate:
		return broke(EndedLate, Waiting, "%s, but the acquire had not returned after %s.", asked, took)
	case k.recovered(c.Process, c.Sent):
		return broke(Erred, Recovery, "More than a lease later, an acquire by %s still failed: %s.", who(c), c.Error)
	}
	return broke(Erred, Waiting, "%s. Nothing was wrong with the server, but after %s the acquire failed: %s.", asked, took, c.Error)
}

func (k *lock) explainOversleeping(s symptom) Violation {
	waited := fmt.Sprintf("%s went on waiting for %s", who(s.call), span(s.free.until-s.free.from))
	cause := "though the lock had room for it"
	if after := s.free.after; after != nil && after.hold != nil {
		switch h := after.hold; {
		case after.expires:
			cause = "after the lease of " + who(h.call) + " had run out"
		case h.releaseError != "":
			return k.notFreed(h, waited)
		default:
			cause = "after " + who(h.call) + " had released the lock"
		}
	}
	return broke(Overslept, Waiting, "%s %s. A waiter usually gets this lock within %s.", waited, cause, span(k.Handover))
}

// faultsTold is how many of the last faults before a violation open its story.
const faultsTold = 3

func (k *lock) background(at time.Duration) string {
	var stories []string
	for _, s := range k.strikes {
		if s.Story == "" || s.Begin > at {
			continue
		}
		story := strings.ToUpper(s.Story[:1]) + s.Story[1:]
		open := filter(k.history.Calls, func(c Call) bool { return c.Process == s.Process && c.Sent < s.Begin && s.Begin < c.Answered })
		if len(open) == 1 && s.Effect != audit.Killed {
			story = fmt.Sprintf("During %s's %s, %s", open[0].Owner, map[bool]string{false: "acquire", true: "release"}[open[0].Release], s.Story)
		}
		stories = append(stories, story+". ")
	}
	stories = slices.Compact(stories)
	return strings.Join(stories[max(0, len(stories)-faultsTold):], "")
}

func who(c *call) string {
	if c.Shared {
		return fmt.Sprintf("%s (a reader in process %d)", c.Owner, c.Process)
	}
	return fmt.Sprintf("%s (process %d)", c.Owner, c.Process)
}

func span(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", d.Seconds()), ".0") + " s"
}
