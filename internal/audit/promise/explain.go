package promise

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// report opens a violation's story with the faults before it.
func (k *lock) report(at time.Duration, v Violation) {
	v.At = at
	v.Evidence = k.background(at) + v.Evidence
	v.Promises = filter(Names(), func(name string) bool { return slices.Contains(v.Promises, name) })
	k.found = append(k.found, v)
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
func (k *lock) explainOverlap(intruder *hold) Violation {
	victim := append(filter(intruder.beside, func(h *hold) bool { return !h.Filler }), intruder.beside...)[0]
	together := k.together(intruder, victim)
	at := intruder.Answered
	held := span(at - victim.Answered)
	// A renewal that has stopped shows only when the last lease is over.
	overdue := k.Renewed && at-victim.leaseStart > k.leases(k.allow.RenewalDue)
	expired := overdue && at-victim.leaseStart >= k.shortestLease()
	pastMidLease := max(intruder.Sent-victim.Answered, victim.took()) > k.leases(k.allow.MidLease)
	failedGrant := last(intruder.beside, func(h *hold) bool { return k.broke(h.Process, h.Sent, h.Answered) })
	released := k.lateRelease(victim, at)
	refused := k.failedAcquire(victim, intruder.call)
	var v Violation
	switch {
	case victim.innerRelease < at:
		v = broke(FreedByInner, Reentry, "%s acquired the lock twice and released it only once. %s",
			victim.Owner, together)
	case failedGrant != nil && !overdue:
		v = broke(GrantedOnFault, Exclusion, "%s was told that it had the lock all the same. %s",
			failedGrant.Owner, together)
	case released != nil && expired:
		// A lease that ran out and one that was deleted look the same to the next owner.
		v = broke(FreedAnother, Release, "%s That was %s after %s acquired it. "+
			"Either its lease of %s was not renewed, or the release of %s ended its hold.",
			together, held, victim.Owner, span(k.Lease), released)
	case released != nil && (!k.admits([]*hold{released}, victim.Shared) || released.sureUntil < released.releasing):
		v = broke(FreedAnother, Release,
			"The hold of %s was over, and %s held the lock. Then %s's late release freed %s's hold. %s",
			released, victim, released.Owner, victim.Owner, together)
	case released != nil:
		v = broke(FreedAnother, Release, "The release of %s also ended the hold of %s. %s", released, victim, together)
	case intruder.excused && k.struckDuring(intruder.call):
		return broke(GrantedOnFault, Exclusion, "%s", together)
	case expired || k.Renewed && k.broke(victim.Process, victim.Answered, at):
		v = broke(NotRenewed, Renewal, "%s That was %s after %s acquired it"+k.notRenewed(victim, at),
			together, held, victim.Owner, span(k.Lease))
	case refused != nil && !overdue:
		v = broke(FreedByRefused, Release, "An acquire by %s ended without the lock, but it freed %s's hold. %s",
			refused, victim.Owner, together)
	case !k.Leaseless && pastMidLease || overdue:
		v = broke(CutShort, Lease, "%s %s had held it for only %s of a lease of %s.",
			together, victim.Owner, held, span(k.Lease))
	default:
		v = broke(GrantedTwice, Exclusion, "%s", together)
	}
	return v.also(overdue, Renewal)
}

// notRenewed ends the sentence that says how a renewed hold was lost. It has a place for the lease.
func (k *lock) notRenewed(h *hold, at time.Duration) string {
	switch {
	case at-h.Answered >= k.shortestLease():
		return ", so its lease of %s was not renewed."
	case at-h.leaseStart >= k.shortestLease():
		return ". Its lease of %s began before the reply arrived, and was not renewed."
	}
	return ", which is less than its lease of %s. So the lock gave up the hold after the failure."
}

// together is the sentence that says who held the lock at once.
func (k *lock) together(intruder, victim *hold) string {
	how := "acquired the lock"
	if intruder.Wait > 0 {
		how = "waited for " + span(intruder.took()) + " and then " + how
	}
	if k.Permits > 1 {
		return fmt.Sprintf("%s %s while %s and %d more owners still held all its %d permits.",
			intruder, how, victim, len(intruder.beside)-1, k.Permits)
	}
	where := "different processes"
	if intruder.Process == victim.Process {
		where = "the same process"
	}
	return fmt.Sprintf("%s %s while %s still held it. The two are in %s.", intruder, how, victim, where)
}

// lateRelease is another hold whose release may have reached the server during h.
func (k *lock) lateRelease(h *hold, before time.Duration) *hold {
	return last(k.holds, func(other *hold) bool {
		until, _ := k.excuse(other.Process, other.releasing, other.released, never)
		delayed := other.released > h.Answered && k.struck(other.Process, other.releasing, other.released)
		return other != h && other.releasing < before && (max(other.releasing, until) > h.Answered || delayed)
	})
}

// failedAcquire is the last one to end without the lock during h, if the intruder got in at once after it.
func (k *lock) failedAcquire(h *hold, intruder *call) *call {
	return last(k.acquires, func(c *call) bool {
		return !c.Granted() && c.Answered <= intruder.Sent && max(c.Answered, c.excusedUntil) > h.Answered &&
			(intruder.Wait == 0 || intruder.took() < k.shortestWait(intruder))
	})
}

// mayRemain tells whether a call that is over may have left what refuses c, because nobody has taken its place since.
func (k *lock) mayRemain(other *call, over time.Duration, c *call) bool {
	landed := min(other.Answered, over)
	if !other.Granted() && other.excusedUntil < c.Sent {
		landed = max(landed, other.excusedUntil) // its request may arrive after it has timed out
	}
	return over < c.Sent && (!other.Shared || !c.Shared) && k.displaced(other, landed) > c.Answered
}

// loser is the acquire that is likeliest to have left what refuses c. One that met a fault
// or was cancelled is likelier than one that only waited.
func (k *lock) loser(c *call) *call {
	losers := filter(k.acquires, func(other *call) bool {
		return !other.Granted() && k.mayRemain(other, other.ended(), c)
	})
	return cmp.Or(
		last(losers, func(other *call) bool { return other.Cancelled > 0 || k.struckDuring(other) }),
		last(losers, func(other *call) bool { return other.Wait > 0 }))
}

// explainRefusal looks for what may be left in the lock: a hold or an acquire that has ended.
func (k *lock) explainRefusal(c *call, freeSince time.Duration) Violation {
	remains := filter(k.holds, func(h *hold) bool { return k.mayRemain(h.call, h.over, c) })
	dead := last(remains, func(h *hold) bool { return h.died < h.released })
	released := last(remains, func(h *hold) bool { return !h.Filler })
	living := filter(k.holds, func(h *hold) bool { return !h.Filler && h.died > c.Answered })
	// lost is a hold whose place was taken before its owner let go.
	lost := last(living, func(h *hold) bool { return k.displaced(h.call, h.Answered) < min(h.releasing, c.Answered) })
	loser := k.loser(c)
	until, next := k.lastRefusal(c)
	still := func(since time.Duration) string {
		return fmt.Sprintf("%s later, %s was still refused the lock", span(until.Sent-since), until)
	}
	var v Violation
	switch {
	case loser != nil && loser.died < loser.Answered:
		return broke(DeadHolder, Lease, "%s died during its acquire. %s, though the lease is %s.",
			loser, still(loser.died), span(k.Lease)).also(loser.Wait > 0, Waiting)
	case dead != nil:
		v = broke(DeadHolder, Lease, "%s died while it held the lock. %s, though the lease is %s.",
			dead, still(dead.died), span(k.Lease))
		earlier := last(living, func(h *hold) bool { return h.Answered < dead.Answered })
		if earlier == nil {
			v.Evidence += " The lease may be missing or too long, or each refused try may start it anew."
			return v
		}
		v.Rule = Prolonged
		v.Evidence += " " + earlier.String() + " had held the lock before, " +
			"and its process may be keeping the lease alive."
		return v.also(true, Release).also(k.Renewed, Renewal)
	case k.Renewed && lost != nil && released != nil && lost.releasing > released.Answered:
		return broke(Retaken, Renewal,
			"%s lost the lock to %s, who then released it. %s, as if %s's renewal were keeping it taken.",
			lost, released, still(released.released), lost.Owner)
	case loser != nil:
		how := "ended"
		if loser.Cancelled > 0 {
			how = "was cancelled and ended"
		}
		return broke(LeftBehind, Waiting, "An acquire by %s %s without the lock, but left something behind. "+
			"The lock should then have been free. %s. %s", loser, how, still(freeSince),
			k.outlook(until, next, freeSince))
	case released == nil:
		v = broke(NotAdmitted, Waiting, "%s was refused the lock, though it had room for another holder.", c)
	default:
		outlivedLease := until.Sent-released.released > k.longestLease()+k.slack()
		afterFault := k.first(0, 0, isForgetting) < c.Answered || k.struck(1, 0, released.Sent)
		v = k.notFreed(released, still(released.released)).also(k.Renewed && (outlivedLease || afterFault), Renewal)
	}
	return v.also(k.recovered(c.Process, c.Sent), Recovery)
}

func (k *lock) notFreed(h *hold, consequence string) Violation {
	how := "released the lock"
	if h.releaseError != "" {
		how = `tried to release the lock, and got the error "` + h.releaseError + `"`
	}
	return broke(NotFreed, Release, "%s %s. %s.", h, how, consequence).
		also(h.innerRelease != never, Reentry).
		also(k.recovered(h.Process, h.releasing), Recovery)
}

// lastRefusal is the end of the run of refusals that c is part of, and the acquire after it, if there is one.
func (k *lock) lastRefusal(c *call) (until, next *call) {
	for _, next := range k.acquires[slices.Index(k.acquires, c):] {
		if next.Answer == No {
			c = next
		} else if !next.Filler && next.Shared == c.Shared {
			return c, next
		}
	}
	return c, nil
}

// outlook tells whether what an acquire left behind went away by itself.
func (k *lock) outlook(until, next *call, since time.Duration) string {
	switch {
	case next != nil && next.Granted():
		return fmt.Sprintf("Then the leftover expired, and %s got the lock.", next)
	case until.Sent-since > k.longestLease()+k.slack():
		return fmt.Sprintf("The leftover outlived the lease of %s and never expired, so it may stay for ever.",
			span(k.Lease))
	}
	return "The experiment ended before the leftover could expire."
}

func (k *lock) explainOversleeping(c *call, free vacancy) Violation {
	waited := fmt.Sprintf("%s went on waiting for %s", c, span(free.until-free.from))
	var cause string
	switch {
	case free.after == nil || free.after.hold == nil:
		cause = "though the lock had room for it"
	case free.after.expires:
		cause = fmt.Sprintf("after the lease of %s had run out", free.after.call)
	case free.after.hold.releaseError != "":
		return k.notFreed(free.after.hold, waited)
	default:
		cause = fmt.Sprintf("after %s had released the lock", free.after.call)
	}
	return broke(Overslept, Waiting, "%s %s. A waiter usually gets this lock within %s.", waited, cause,
		span(k.Handover))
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
		open := filter(k.history.Calls, func(c Call) bool { return c.Process == s.Process && c.openAt(s.Begin) })
		if len(open) == 1 && !isDeath(s) {
			story = fmt.Sprintf("During %s, %s", open[0].Name(), s.Story)
		}
		stories = append(stories, story+". ")
	}
	stories = slices.Compact(stories)
	return strings.Join(stories[max(0, len(stories)-faultsTold):], "")
}

// Name is as in "A's acquire".
func (c Call) Name() string {
	if c.Release {
		return c.Owner + "'s release"
	}
	return c.Owner + "'s acquire"
}

// String tells whose call it is.
func (c *call) String() string {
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
