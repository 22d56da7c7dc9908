package audit

import (
	"fmt"
	"time"
)

// A sale has recovered once recoveredShare of its buyers are served, for recoveredFor.
// Any answer serves, so that items which sell out do not look like an outage.
const (
	recoveredShare = 0.9
	recoveredFor   = time.Second
)

// An aftermath is the course of a sale around one strike.
type aftermath struct {
	*course
	strike
	// calmUntil is when the first strike began, and until when the next one does.
	calmUntil, until, saleEnd int64
}

// usual is the rate of answers before the strikes.
func (a aftermath) usual() float64 {
	rate := a.served.perSecond(a.start, a.calmUntil)
	if a.calmUntil-a.start >= int64(shortestSlice) && rate > 0 {
		return rate
	}
	return a.served.perSecond(a.start, a.saleEnd)
}

// recovery is the first answer from which buyers are served again, with no more
// silence that the strike can have caused.
func (a aftermath) recovery() (at int64, recovered bool) {
	usual := a.usual()
	for _, in := range a.served.between(a.began+a.served.step, a.saleEnd) {
		if in.count == 0 {
			continue
		}
		horizon := min(in.first+int64(recoveredFor), a.saleEnd)
		if a.until-in.first >= int64(shortestSlice) {
			horizon = min(horizon, a.until) // what a later strike does is its own
		}
		// While the strike lasts, its harm may be yet to come.
		watched := max(horizon, min(a.ended, a.saleEnd))
		demand := usual
		if a.scheduled {
			horizon = watched
			demand = a.arrivals.perSecond(in.first, watched)
		}
		usualSilence := max(float64(2*shortestSlice), 10e9/demand) // the time in which ten buyers come
		if a.keepsUp(in.first, horizon, usual) && float64(a.served.silence(in.first, watched, watched)) < usualSilence {
			return in.first, true
		}
	}
	return 0, false
}

// keepsUp tells whether the answers match the arrivals or, in a closed loop, the usual
// rate. It looks at every stretch from the start, so that the burst which clears a
// backlog does not count before it comes.
func (a aftermath) keepsUp(from, to int64, usual float64) bool {
	stretch := max(int64(shortestSlice), a.served.step)
	var served, wanted float64
	for at := from; at+stretch <= to; at += stretch {
		served += a.served.count(at, at+stretch)
		if a.scheduled {
			wanted += a.arrivals.count(at, at+stretch)
		} else {
			wanted += usual * time.Duration(stretch).Seconds()
		}
		if served < recoveredShare*wanted {
			return false
		}
	}
	// The answers may all go to a backlog, while those who arrive now wait in vain.
	return to-from >= stretch && (!a.scheduled || a.servesArrivals(from, to))
}

func (a aftermath) servesArrivals(from, to int64) bool {
	return a.unserved.count(from, to) <= (1-recoveredShare)*a.arrivals.count(from, to)
}

// whyNot explains a sale that never recovered, by its last seconds.
func (a aftermath) whyNot() string {
	const ending = 2 * time.Second
	from := max(a.ended, a.saleEnd-int64(ending))
	arrivals := a.arrivals.perSecond(from, a.saleEnd)
	retries := a.retries.perSecond(from, a.saleEnd)
	finished := a.finished.perSecond(from, a.saleEnd)
	served := a.served.perSecond(from, a.saleEnd)
	switch {
	case a.scheduled && a.calmUntil-a.start >= int64(shortestSlice) &&
		!a.servesArrivals(a.start, a.start+(a.calmUntil-a.start)/2):
		return fmt.Sprintf("it was overloaded even before the strike, "+
			"when %.0f buyers a second arrived and %.0f were served",
			a.arrivals.perSecond(a.start, a.calmUntil), a.served.perSecond(a.start, a.calmUntil))
	case a.ended == 0 || a.saleEnd-from < int64(recoveredFor)/2:
		return "the sale ended too soon after it; a longer sale may show it recover"
	case a.impatient && retries > (1-recoveredShare)*arrivals && arrivals+retries > finished/recoveredShare:
		return fmt.Sprintf("retries kept it overloaded: at the end of the sale, "+
			"%.0f new buyers and %.0f retries arrived each second, but only %.0f requests a second were finished, "+
			"so the queue kept growing and the work went to buyers who had stopped waiting", arrivals, retries,
			finished)
	case !a.scheduled:
		return fmt.Sprintf("only %.0f buyers a second were served at the end of the sale, "+
			"against %.0f before the strike", served, a.usual())
	case finished > arrivals+retries && a.impatient:
		return fmt.Sprintf("it was still working off its backlog when the sale ended, "+
			"with %.0f requests a second finished and %.0f arriving, so a longer sale may show it recover",
			finished, arrivals+retries)
	}
	return fmt.Sprintf("it did not keep up: %.0f%% of the buyers who came after the strike went unserved, "+
		"and at the end of the sale %.0f a second arrived and %.0f were served",
		100*a.unserved.count(a.ended, a.saleEnd)/max(1, a.arrivals.count(a.ended, a.saleEnd)), arrivals, served)
}
