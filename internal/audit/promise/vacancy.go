package promise

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A vacancy is a time in which the lock was surely free.
type vacancy struct {
	from, until time.Duration
	// after is the claim that ended last before it.
	after claim
}

// vacancies are those that a call met.
func (l *lock) vacancies(c Call) (found []vacancy) {
	claims := l.claims(c)
	slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Compare(a.from, b.from) })
	end := min(c.Answered, l.End, l.horizon)
	var last claim
	for _, next := range append(claims, claim{from: Never}) {
		if until := min(next.from, end); until > max(last.until, c.Sent) {
			found = append(found, vacancy{last.until, until, last})
		}
		if next.until > last.until {
			last = next
		}
	}
	return found
}

// refusedInVain tells whether a try was refused though the lock had long been free
// and nobody else was asking.
func (l *lock) refusedInVain(c Call) (vacancy, bool) {
	if _, excused := l.excuseOf(c); excused || c.Release || c.Outcome != No {
		return vacancy{}, false
	}
	found := l.vacancies(c)
	if len(found) != 1 || found[0].until < c.Answered {
		return vacancy{}, false
	}
	v := found[0]
	for _, other := range l.calls {
		// A fair lock keeps a freed lock for its waiter, however slow that is.
		if !other.Release && other != c && other.Sent < c.Answered && (other.Wait > 0 || other.Answered > c.Sent || l.struck(other)) {
			v.from = max(v.from, min(other.Answered, l.death(other.Process)))
		}
	}
	return v, c.Sent-v.from > l.Slack+l.delay(0, v.from, c.Answered)
}

// judgeRefusals finds a lock that stays taken. It takes two refusals in a row: a
// single one may be a client's own short timeout.
func (l *lock) judgeRefusals() {
	inARow := 0
	for _, c := range l.calls {
		if c.Release || c.Wait > 0 {
			continue
		}
		l.noteVacancy(c)
		v, inVain := l.refusedInVain(c)
		if inARow++; !inVain {
			inARow = 0
		}
		if inARow == 2 {
			l.blameRefusal(c, v)
		}
	}
}

// noteVacancy notes which promises a try put to the test.
func (l *lock) noteVacancy(c Call) {
	if last := l.lastHold(c.Sent); last != nil {
		l.Tested[Release] = l.Tested[Release] || last.released < c.Sent
		l.Tested[Lease] = l.Tested[Lease] || l.death(last.Process) < min(c.Sent, last.released)
	}
}

func (l *lock) lastHold(before time.Duration) (last *hold) {
	for _, h := range l.holds {
		if h.Answered < before {
			last = h
		}
	}
	return last
}

// lastRefusal is the end of the run of refusals that c is part of.
func (l *lock) lastRefusal(c Call) Call {
	for _, next := range l.calls {
		if !next.Release && next.Sent > c.Sent {
			if next.Outcome != No {
				break
			}
			c = next
		}
	}
	return c
}

func (l *lock) blameRefusal(c Call, v vacancy) {
	at, until := c.Answered, l.lastRefusal(c).Sent
	still := func(since time.Duration) string {
		return fmt.Sprintf("%s later the lock was still refused to others", span(until-since))
	}
	last, loser := l.lastHold(c.Sent), l.lastLoser(c)
	earlier := l.earlierHold(last, at)
	switch {
	case loser != nil && l.death(loser.Process) < at:
		l.report(DeadHolder, at, fmt.Sprintf("%s died while it asked for the lock. %s; the lease is %s.", loser.Owner, still(l.death(loser.Process)), span(l.Lease)), Lease)
	case last != nil && l.death(last.Process) < min(last.released, at):
		died := l.death(last.Process)
		evidence := fmt.Sprintf("%s died after holding the lock for %s. %s; the lease is %s.", last.Owner, span(died-last.Answered), still(died), span(l.Lease))
		if earlier == nil {
			l.report(DeadHolder, at, evidence, Lease)
		} else {
			l.report(Prolonged, at, evidence+fmt.Sprintf(" %s had held it before, in a process that lives on.", earlier.Owner), l.ifRenewed(Release)...)
		}
	case l.Renewed && earlier != nil && earlier.releasing > last.Answered:
		l.report(Retaken, at, fmt.Sprintf("%s lost the lock to %s, who released it. %s, as if %s had it again.",
			earlier.Owner, last.Owner, still(last.released), earlier.Owner), Renewal)
	case loser != nil:
		l.report(LeftBehind, at, fmt.Sprintf("%s's acquire ended without the lock, and nobody held it. %s.", loser.Owner, still(v.from)), Waiting)
	case last == nil:
		l.report(GaveUpEarly, at, fmt.Sprintf("%s was refused a lock that nobody had taken.", c.Owner), l.withRecovery(c.Process, c.Sent, Waiting)...)
	case last.releasing > c.Sent:
		if earlier != nil {
			l.report(Prolonged, at, fmt.Sprintf("%s took the lock after %s, with a lease of %s. %s.", last.Owner, earlier.Owner, span(l.Lease), still(last.Answered)), Release)
		}
	default:
		promises := []string{Release}
		if until-last.released > l.longestLease()+l.Slack || earlier != nil && l.struck(Call{Process: earlier.Process, Sent: earlier.Answered, Answered: earlier.released}) {
			promises = l.ifRenewed(Release)
		}
		if last.innerRelease != Never {
			promises = append(promises, Reentry)
		}
		if l.recovered(last.Process, last.releasing) || l.recovered(c.Process, c.Sent) {
			promises = append(promises, Recovery)
		}
		l.report(NotFreed, at, fmt.Sprintf("%s released the lock%s. %s.", last.Owner, l.releaseError(last), still(last.released)), promises...)
	}
}

func (l *lock) ifRenewed(promise string) []string {
	if l.Renewed {
		return []string{promise, Renewal}
	}
	return []string{promise}
}

func (l *lock) releaseError(h *hold) string {
	for _, c := range l.calls {
		if c.Owner == h.Owner && c.Sent == h.releasing && c.Outcome == Failed {
			return ", which failed (" + c.Error + ")"
		}
	}
	return ""
}

// earlierHold is the last one before h whose process still lives, preferring one
// that was lost and not released.
func (l *lock) earlierHold(h *hold, at time.Duration) (found *hold) {
	for _, e := range l.holds {
		if h == nil || e == h {
			break
		}
		if l.death(e.Process) > at && (found == nil || found.releasing < h.Answered) {
			found = e
		}
	}
	return found
}

// lastLoser is an acquire that waited or was struck, and ended without the lock
// since the last grant before c.
func (l *lock) lastLoser(c Call) (loser *Call) {
	since := time.Duration(0)
	if last := l.lastHold(c.Sent); last != nil {
		since = last.Answered
	}
	for _, other := range l.calls {
		end := min(other.Answered, l.death(other.Process))
		if !other.Release && !other.granted() && end > since && end < c.Sent && (other.Wait > 0 || l.struck(other)) {
			loser = &other
		}
	}
	return loser
}
