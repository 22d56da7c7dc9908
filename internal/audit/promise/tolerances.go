package promise

import "time"

// tolerances are all the judge's thresholds. Wherever a sound lock could differ from the
// ideal, one of them gives it room. A plain number is a share of the lease, unless its
// comment says otherwise. The tests hold a history on either side of each.
type tolerances struct {
	// Drift is what a lock may subtract from its lease for the drift of clocks.
	Drift float64
	// Rounding is the unit to which a server may round a lease or a wait up.
	Rounding time.Duration
	// QueuedLease is how much of its lease a waiter may have used up before its turn came,
	// because a queue can count the lease from the waiter's last sign of life.
	QueuedLease float64
	// Moment is the longest that requests can be held up without excusing anything. Locks
	// renew after a third of the lease, so they have that much to spare and more.
	Moment float64
	// FailedRenewal is the delay that one failed request counts as. It is under a Moment,
	// so that a renewed hold must survive one failure, but need not survive two.
	FailedRenewal float64
	// Recovery is how long a client has to connect again after a failure.
	Recovery float64

	// Slack and SlackShare together are the time allowed for what should happen at once.
	// The share is at most MostSlackShare.
	Slack, MostSlackShare time.Duration
	SlackShare            float64
	// RefusalsInARow of a free lock are a symptom. A single one may be a client's own timeout.
	RefusalsInARow int
	// Handovers is how many of the lock's usual handovers a waiter may take to notice that the
	// lock is free. Pauses between tries grow, so each second of waiting adds HandoversASecond.
	Handovers, HandoversASecond float64
	// SleepPastExpiry is how long a waiter may sleep after a lease ran out. No message tells it.
	SleepPastExpiry float64
	// Overrun is how many times the slack and a handover a wait may end late. A client may
	// finish its pause and try once more.
	Overrun float64
	// EarlyEnd is the share of its wait by which an acquire may give up early, because a
	// client may skip a pause that would end past the wait.
	EarlyEnd float64
	// OwnHangUp is the last share of a wait in which a client that closes its connection does so
	// because the wait is over. Earlier than that, its own timeout has struck.
	OwnHangUp float64

	// A waiter spins if it sends a request SpinRepeats times, with no gap of SpinGap in between.
	// That is just below the shortest sleep of most languages. The count is low because a busy
	// machine interrupts a spinner often. A lock may spin for a BriefSpin before it starts to pause,
	// and for one more later, as when a pause is rounded down to zero at the end of its wait.
	// Fewer than SpinRequests in a whole wait are no spin, since waking up can take a quick few.
	SpinGap, BriefSpin        time.Duration
	SpinRepeats, SpinRequests int

	// A waiter holds up its process if HinderedTries beside it each take Hindrance more than twice the usual time.
	Hindrance     time.Duration
	HinderedTries int

	// StalledHoldUp is the share of a request's hold-up that the machine may sleep through.
	// After more than that, the other owners had no time to act.
	StalledHoldUp float64
	// RenewalDue and MidLease only decide which promises a symptom is filed under. A hold that
	// is lost after RenewalDue was not renewed, and one lost after MidLease was cut short.
	RenewalDue, MidLease float64
}

var usual = tolerances{
	Drift:            0.05,
	Rounding:         time.Second,
	QueuedLease:      0.5,
	Moment:           1.0 / 3,
	FailedRenewal:    0.25,
	Recovery:         1,
	Slack:            250 * time.Millisecond,
	SlackShare:       0.1,
	MostSlackShare:   500 * time.Millisecond,
	RefusalsInARow:   2,
	Handovers:        2,
	HandoversASecond: 2,
	SleepPastExpiry:  1,
	Overrun:          2,
	EarlyEnd:         0.25,
	OwnHangUp:        0.1,
	SpinGap:          900 * time.Microsecond,
	BriefSpin:        100 * time.Millisecond,
	SpinRepeats:      5,
	SpinRequests:     30,
	Hindrance:        15 * time.Millisecond,
	HinderedTries:    8,
	StalledHoldUp:    0.5,
	RenewalDue:       2.0 / 3,
	MidLease:         1.0 / 3,
}

func times(factor float64, d time.Duration) time.Duration { return time.Duration(factor * float64(d)) }

// Slack is the time allowed for what should happen at once.
func (t Traits) Slack() time.Duration { return limits{t, usual}.slack() }

// limits are the tolerances, worked out for one lock.
type limits struct {
	Traits
	allow tolerances
}

func (l limits) leases(n float64) time.Duration { return times(n, l.Lease) }
func (l limits) moment() time.Duration          { return l.leases(l.allow.Moment) }
func (l limits) recovery() time.Duration        { return l.leases(l.allow.Recovery) }
func (l limits) shortestLease() time.Duration   { return l.Lease - l.leases(l.allow.Drift) }
func (l limits) longestLease() time.Duration    { return l.roundedUp(l.Lease) + l.Sweep }

func (l limits) slack() time.Duration {
	return l.allow.Slack + min(l.leases(l.allow.SlackShare), l.allow.MostSlackShare) + l.ExtraSlack
}

func (l limits) roundedUp(d time.Duration) time.Duration {
	return (d + l.allow.Rounding - 1).Truncate(l.allow.Rounding)
}
