package promise

import (
	"fmt"
	"slices"
	"time"
)

// judgeWaits holds each acquire that the server answered to its wait.
func (l *lock) judgeWaits() {
	for _, c := range l.calls {
		if _, excused := l.excuseOf(c); excused || c.Release || min(c.Answered, l.End) > l.horizon {
			continue
		}
		took := min(c.Answered, l.End) - c.Sent
		blame := l.withRecovery(c.Process, c.Sent, Waiting)
		// Some servers count waits in whole seconds, and a client may finish its pause.
		if took > wholeSeconds(c.Wait)+2*l.Slack+2*l.Handover+l.delay(0, c.Sent, c.Sent+took) {
			l.report(EndedLate, c.Sent+took, fmt.Sprintf("%s asked with a wait of %s, and had no answer for %s.", c.Owner, span(c.Wait), span(took)), blame...)
		}
		if c.Wait == 0 {
			continue
		}
		l.Tested[Waiting] = true
		// A client may also skip a pause that would end past its wait.
		if c.Outcome == No && took < c.Wait*3/4-2*l.Handover-l.Slack/4 && l.delay(c.Process, c.Sent, c.Answered) < c.Wait/4 {
			l.report(GaveUpEarly, c.Answered, fmt.Sprintf("%s asked with a wait of %s, and gave up after %s.", c.Owner, span(c.Wait), span(took)), blame...)
		}
		// A waiter cannot be blamed for a lock that its release did not free.
		if slices.ContainsFunc(l.Violations, func(v Violation) bool { return v.Rule == NotFreed }) {
			continue
		}
		for _, v := range l.vacancies(c) {
			from := max(v.from, c.Sent)
			switch last := v.after.hold; {
			case v.until-from <= l.allowance(c, v)+l.delay(0, from, v.until):
			case last != nil && !v.after.expires && l.releaseError(last) != "":
				l.report(NotFreed, v.until, fmt.Sprintf("%s released the lock%s. %s waited on for %s.", last.Owner, l.releaseError(last), c.Owner, span(v.until-from)),
					l.withRecovery(last.Process, last.releasing, Release)...)
			default:
				l.report(Overslept, v.until, fmt.Sprintf("%s waited on for %s %s; this lock usually takes %s.",
					c.Owner, span(v.until-from), v.cause(), span(l.Handover)), blame...)
			}
		}
	}
}

// allowance is how long a waiter may take to notice a vacancy. Pauses between tries
// grow with the wait, and an expiry sends no message, so a waiter may sleep a lease.
func (l *lock) allowance(c Call, v vacancy) time.Duration {
	waited := max(0, v.from-c.Sent)
	allowed := l.Slack + time.Duration(float64(l.Handover)*(2+2*waited.Seconds()))
	if v.after.expires && v.from > c.Sent {
		allowed += l.Lease
	}
	return allowed
}

func (v vacancy) cause() string {
	switch {
	case v.after.hold == nil:
		return "though the lock was free"
	case v.after.expires:
		return "after " + v.after.call.Owner + "'s lease had run out"
	}
	return "after " + v.after.call.Owner + " had released the lock"
}
