package promise

import (
	"fmt"
	"slices"
	"time"
)

// judgeOverlaps reports the first grant that came beside a sure hold, and returns its time.
func (l *lock) judgeOverlaps() time.Duration {
	l.noteRefusals()
	for i, second := range l.holds {
		if l.grantedInSilence(second, l.holds[:i]) {
			l.report(GrantedOnFault, second.Answered,
				fmt.Sprintf("%s was granted the lock, though none of its requests had reached the server.", second.Owner), Exclusion)
			return second.Answered
		}
		for _, first := range l.holds[:i] {
			if second.Answered < first.sure && (l.timely(second) || second.start > first.Answered) {
				l.blameOverlap(first, second)
				return second.Answered
			}
		}
	}
	return Never
}

// grantedInSilence spares a process that had the lock, and may have kept it.
func (l *lock) grantedInSilence(h *hold, earlier []*hold) bool {
	return !slices.ContainsFunc(earlier, func(e *hold) bool { return e.Process == h.Process }) &&
		slices.ContainsFunc(l.Faults, func(f Fault) bool {
			return f.Effect == Withheld && f.Total && f.touches(h.Process, 0, Never) && f.Begin < h.start && h.Answered < f.End
		})
}

// noteRefusals notes which promises were put to the test by a rival's acquire.
func (l *lock) noteRefusals() {
	for _, h := range l.holds {
		for _, c := range l.calls {
			if c.Release || c.Sent < h.Answered || c.Answered > h.sure {
				continue
			}
			if c.Owner == h.Owner {
				if _, excused := l.excuseOf(c); l.Reentrant && !excused && c.Outcome == No {
					l.report(ReentryRefused, c.Answered, h.Owner+" held the lock and asked for it again, and was refused.", Reentry)
				}
				continue
			}
			age := c.Answered - h.start
			l.Tested[Exclusion] = true
			l.Tested[Lease] = l.Tested[Lease] || age > l.Lease/2
			l.Tested[Renewal] = l.Tested[Renewal] || l.Renewed && age > l.Lease
			l.Tested[Reentry] = l.Tested[Reentry] || h.innerRelease < c.Sent
		}
	}
}

// blameOverlap names the promise by what happened between the two grants.
func (l *lock) blameOverlap(first, second *hold) {
	at := second.Answered
	age := at - first.Answered
	where := "another process"
	if first.Process == second.Process {
		where = "the same process"
	}
	cameIn := fmt.Sprintf("%s, in %s, came in beside it", second.Owner, where)
	cutShort := fmt.Sprintf("%s had held the lock for only %s of a lease of %s when %s.", first.Owner, span(age), span(l.Lease), cameIn)
	// A renewal that has stopped shows only when the last lease is over.
	var lapsed []string
	if l.Renewed && at-first.start > l.Lease*2/3 {
		lapsed = []string{Renewal}
	}
	_, disturbed := l.excuseOf(second.Call)
	stale, refused := l.staleHold(first, at), l.failedAcquire(first, second)
	switch {
	case first.innerRelease < at:
		l.report(FreedByInner, at, fmt.Sprintf("%s entered the lock twice and released it once. %s.", first.Owner, cameIn), append(lapsed, Reentry)...)
	case lapsed == nil && l.failedDuring(first.Call):
		l.report(GrantedOnFault, at, fmt.Sprintf("%s was granted the lock all the same, and %s.", first.Owner, cameIn), Exclusion)
	case stale != nil:
		l.report(FreedAnother, at, fmt.Sprintf("%s's hold was over, and %s had the lock. After %s's release, %s.", stale.Owner, first.Owner, stale.Owner, cameIn),
			append(lapsed, Release)...)
	case disturbed && l.struck(second.Call):
		l.report(GrantedOnFault, at, fmt.Sprintf("%s held the lock, and %s.", first.Owner, cameIn), Exclusion)
	case lapsed != nil && at-first.start < l.shortestLease():
		l.report(CutShort, at, cutShort, Lease, Renewal)
	case lapsed != nil || l.Renewed && l.failedDuring(Call{Process: first.Process, Sent: first.Answered, Answered: at}):
		l.report(NotRenewed, at, fmt.Sprintf("%s had held the lock for %s, with a lease of %s that should have been renewed, when %s.",
			first.Owner, span(age), span(l.Lease), cameIn), Renewal)
	case refused != nil:
		l.report(FreedByRefused, at, fmt.Sprintf("%s held the lock. %s asked for it in vain, and then %s.", first.Owner, refused.Owner, cameIn), Release)
	case !l.Leaseless && (second.Sent-first.Answered > l.Lease/3 || first.Answered-first.Sent > l.Lease/2):
		l.report(CutShort, at, cutShort, Lease)
	default:
		l.report(GrantedTwice, at, fmt.Sprintf("%s held the lock, and %s.", first.Owner, cameIn), Exclusion)
	}
}

// struck tells whether a fault was at work during the call itself.
func (j *judge) struck(c Call) bool {
	return slices.ContainsFunc(j.Faults, func(f Fault) bool {
		if f.Effect == Disconnected {
			f.End += j.Lease
		}
		return f.Effect != Stalled && f.touches(c.Process, c.Sent, c.Answered)
	})
}

func (j *judge) failedDuring(c Call) bool {
	return slices.ContainsFunc(j.Faults, func(f Fault) bool { return f.breaks() && f.touches(c.Process, c.Sent, c.Answered) })
}

// staleHold is another hold whose release may have reached the server during h.
func (l *lock) staleHold(h *hold, before time.Duration) *hold {
	for _, other := range l.holds {
		until, _ := l.excuse(other.Process, other.releasing, other.released)
		late := other.releasing > h.Answered || until > h.Answered || other.released > h.Answered && l.delay(other.Process, other.releasing, other.released) > 0
		if other != h && other.releasing < before && late {
			return other
		}
	}
	return nil
}

// failedAcquire is the last one to end between two grants, if the second asked after it.
func (l *lock) failedAcquire(first, second *hold) (last *Call) {
	for _, c := range l.calls {
		until, _ := l.excuseOf(c)
		if !c.Release && !c.granted() && c.Answered <= second.Sent && max(c.Answered, until) > first.Answered &&
			(second.Wait == 0 || second.Answered-second.Sent < second.Wait/2) {
			last = &c
		}
	}
	return last
}

func (l *lock) judgeFences() {
	var highest *hold
	for _, h := range l.holds {
		// A grant that was held up may be older than one that arrived before it.
		if !h.Fenced || h.Answered >= l.horizon || !l.timely(h) {
			continue
		}
		if highest != nil && !slices.ContainsFunc(l.Faults, func(f Fault) bool { return f.Effect == Forgotten && f.touches(0, highest.Sent, h.Answered) }) {
			l.Tested[Fence] = true
			if h.Fence <= highest.Fence {
				l.report(FenceDidNotRise, h.Answered,
					fmt.Sprintf("%s held the lock with token %d. %s held it later, with token %d.", highest.Owner, highest.Fence, h.Owner, h.Fence), Fence)
				return
			}
		}
		highest = h
	}
}
