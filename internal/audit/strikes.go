package audit

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/workload"
)

// stalls keeps the running time: the time that was neither a stall nor a fault's
// doing, and so counts towards stuck.
type stalls struct {
	open      int
	openSince int64
	total     int64
	// longest is the longest stall that no fault caused.
	longest       time.Duration
	longestWorker int32
}

func (s *stalls) begin(now int64) {
	if s.open == 0 {
		s.openSince = now
	}
	s.open++
}

func (s *stalls) end(now int64) {
	s.open--
	if s.open == 0 {
		s.total += now - s.openSince
	}
}

func (a *Auditor) runningTime() time.Duration {
	now := a.now
	if a.stalls.open > 0 {
		now = a.stalls.openSince
	}
	return time.Duration(now - a.Start - a.stalls.total)
}

// A strike is what the events have shown of the [Strike] with that number.
type strike struct {
	number, worker int32
	effect         Effect
	// ended is zero while it lasts.
	began, ended int64
	// soldOut means that no unit was left to sell when it landed.
	soldOut bool
	recent
}

// recent is when things last happened.
type recent struct {
	lastSale, lastGrant int64
	// calmSince is when the last strike or script ended, and Ended while one lasts.
	calmSince int64
}

type strikeRecord struct {
	strikes []strike
	// serverStruck means that a server may have lost its locks.
	serverStruck bool
	recent
	// resumed is the first sale after the first strike.
	resumed    int64
	overstayed time.Duration
}

func (f *strikeRecord) sold(now int64) {
	f.lastSale = now
	if len(f.strikes) > 0 && f.resumed == 0 {
		f.resumed = now
	}
}

// endStrikes ends the strike that an event names or, after a script, all of them.
func (f *strikeRecord) endStrikes(e Event) {
	f.calmSince = e.At
	for i, s := range f.strikes {
		if s.ended == 0 && (e.Step == FaultOver || s.number == e.Buyer) {
			f.strikes[i].ended = e.At
		} else if s.ended == 0 {
			f.calmSince = Ended
		}
	}
}

func (a *Auditor) interruption(e Event) {
	switch e.Step {
	case StallBegan:
		a.stalls.begin(a.now)
	case StallEnded:
		a.stalls.end(a.now)
		a.noteStall(e)
	case FaultBegan:
		a.stalls.begin(a.now)
		a.struck.calmSince = Ended
	case FaultOver:
		a.stalls.end(a.now)
		a.struck.endStrikes(e)
		if a.steady() {
			a.figures.openAt(e.Value)
		}
	case Struck:
		a.struck.strikes = append(a.struck.strikes, strike{number: e.Buyer, worker: e.Worker, effect: Effect(e.Value),
			began: e.At, soldOut: a.soldOut(), recent: a.struck.recent})
		a.struck.serverStruck = a.struck.serverStruck || Effect(e.Value) == Forgotten
		a.struck.calmSince = Ended
		if a.During {
			a.stalls.begin(a.now)
		}
	case StrikeOver:
		if a.During {
			a.stalls.end(a.now)
			a.struck.endStrikes(e)
		}
	}
}

// soldOut goes by the answers too, since the last units may have gone to attempts that got none.
func (a *Auditor) soldOut() bool {
	told := a.outcomes[workload.SoldOut] > 0 && !a.Silent
	if a.Items == 1 && (told || a.Service && !a.Silent) { // a service's stock may be unknown
		return told
	}
	taken := a.sales
	if told {
		taken += a.outcomes[workload.Unknown]
	}
	return a.Stock > 0 && taken >= a.Stock*int64(a.Items)
}

func (a *Auditor) noteStall(e Event) {
	began := max(e.At-e.Value, a.Start)
	planned := slices.ContainsFunc(a.struck.strikes, func(s strike) bool {
		return s.effect == Paused && s.worker == e.Worker && (s.ended == 0 || began < s.ended)
	})
	length := time.Duration(e.At - began)
	if !planned && length > a.stalls.longest {
		a.stalls.longest = length
		a.stalls.longestWorker = e.Worker
	}
}

func (a *Auditor) longStall() string {
	if a.stalls.longest <= a.Lease/3 {
		return ""
	}
	who := "a worker"
	if a.stalls.longestWorker == NoWorker {
		who = "a server"
	}
	return fmt.Sprintf("%s stalled for %s, which is more than a third of the lease", who, brief(a.stalls.longest))
}

// voidedBy names what, other than the script, could have made a lease run out.
func (a *Auditor) voidedBy() string {
	switch {
	case !a.Fault || !a.Expires:
		return ""
	case a.longStall() != "":
		return a.longStall() + ". That stall was not part of the fault, so use a quieter machine or a longer --ttl"
	case a.struck.overstayed > 0:
		return fmt.Sprintf("a second holder kept the lock for %s, which is longer than its own lease and was not "+
			"part of the fault. Use a longer --ttl", brief(a.struck.overstayed))
	}
	return ""
}

// lateBy is how far a strike may overrun the window: one that waits for a holder
// lands a little after its time.
const lateBy = 500 * time.Millisecond

// untestedBy says why the faults could not have shown a violation.
func (a *Auditor) untestedBy(planned int) string {
	strikes := a.struck.strikes
	switch {
	case a.Fault && len(strikes) == 0:
		return "the fault never struck, so nothing was tested"
	case a.Fault && a.Locked && a.struck.lastGrant < a.struck.calmSince:
		return "nobody got the lock after the fault, and the buyers gave up too soon to tell whether it is stuck. " +
			"Raise --wait"
	case !a.During:
		return ""
	case len(strikes) < planned:
		return fmt.Sprintf("only %d of the %d strikes landed before the sale ended. A strike at a holder needs a "+
			"purchase to be under way, so raise the load or --stock, or strike earlier", len(strikes), planned)
	}
	for _, s := range strikes {
		at := a.course.timeOf(s)
		followedFrom := s.ended
		if s.ended > a.course.end {
			followedFrom = s.began
		}
		switch {
		case s.soldOut:
			return fmt.Sprintf("the stock was gone before the strike at %s, so the strike could do no harm. "+
				"Raise the stock, or strike earlier", at)
		case s.ended == 0 || s.ended > a.course.end+int64(lateBy):
			return a.tooShortFor(s)
		case a.Locked && a.struck.lastGrant < followedFrom && !a.soldOut():
			return fmt.Sprintf("nobody got the lock after the strike at %s, "+
				"and the sale ended too soon to tell whether it is stuck. Make the sale longer, or --ttl shorter", at)
		case a.signs.lastAnswer < followedFrom:
			return fmt.Sprintf("every attempt after the strike at %s ended in an error, so the harm that it may have "+
				"done could not show. Make the sale longer, or find out why nothing recovered", at)
		}
	}
	return ""
}

// tooShortFor says how long a sale must be to outlast a strike, and see what follows it.
func (a *Auditor) tooShortFor(s strike) string {
	at := a.course.timeOf(s)
	flag := "--ramp"
	if a.steady() {
		flag = "--duration"
	}
	if s.ended == 0 {
		return fmt.Sprintf("the sale ended before the strike at %s was over: raise %s", at, flag)
	}
	what := fmt.Sprintf("the strike at %s was over", at)
	if s.effect == Killed {
		what = fmt.Sprintf("the process that was killed at %s had started again", at)
	}
	enough := (time.Duration(s.ended-a.course.start) + 3*time.Second).Truncate(time.Second)
	return fmt.Sprintf("the sale ended before %s, which took %s: give %s %s or more", what,
		brief(time.Duration(s.ended-s.began)), flag, enough)
}
