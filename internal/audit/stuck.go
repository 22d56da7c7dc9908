package audit

import (
	"fmt"
	"time"
)

// idleness is a stretch in which a lock was wanted and nobody held it, in
// running time.
type idleness struct {
	// since is the start of the stretch, which goes on across refusals.
	since time.Duration
	// waitedSince is when the present, unbroken waiting began.
	waitedSince time.Duration
	lastRefusal time.Duration
	active      bool
}

// stalls keeps the running time: the time that was neither a stall nor the
// fault's doing, and so counts towards stuck.
type stalls struct {
	open      int
	openSince int64
	total     int64
	// longest is the longest stall that the fault did not cause.
	longest       time.Duration
	longestWorker int32
}

func (a *Auditor) runningTime() time.Duration {
	now := a.now
	if a.stalls.open > 0 {
		now = a.stalls.openSince
	}
	return time.Duration(now - a.setup.Start - a.stalls.total)
}

func (a *Auditor) interruption(e Event) {
	s := &a.stalls
	switch e.Step {
	case StallBegan, FaultBegan:
		if s.open++; s.open == 1 {
			s.openSince = a.now
		}
	case StallEnded, FaultOver:
		if s.open--; s.open == 0 {
			s.total += a.now - s.openSince
		}
	}
	switch e.Step {
	case Struck:
		a.fault.struck = e.At
	case FaultOver:
		a.fault.over = e.At
		if a.setup.steady() {
			a.figures.openAt(e.Value)
		}
	case StallEnded:
		began := max(e.At-e.Value, a.setup.Start)
		planned := a.setup.PausesVictim && e.Worker == 0 && a.fault.struck != 0 && (a.fault.over == 0 || began < a.fault.over)
		if length := time.Duration(e.At - began); !planned && length > s.longest {
			s.longest, s.longestWorker = length, e.Worker
		}
	}
}

func (a *Auditor) beginWait(at *attempt) {
	it, now := at.item, a.runningTime()
	at.waiting = true
	if it.waiting++; it.waiting == 1 {
		it.idle.waitedSince = now
		// Two refusals far apart are not a lock that keeps refusing.
		if now-it.idle.lastRefusal > a.setup.StuckAfter/2 {
			it.idle.active = false
		}
	}
	a.updateIdleness(it)
}

func (a *Auditor) endWait(at *attempt, refused bool) {
	if !at.waiting {
		return
	}
	it, now := at.item, a.runningTime()
	if refused && it.idle.active {
		it.idle.lastRefusal = now
		a.checkIdle(it, it.idle.since)
	}
	at.waiting = false
	if it.waiting--; it.waiting == 0 && !refused {
		it.idle.active = false
	}
	a.updateIdleness(it)
}

func (a *Auditor) updateIdleness(it *item) {
	switch {
	case len(it.holders) > 0:
		it.idle.active = false
	case it.waiting > 0 && !it.idle.active:
		now := a.runningTime()
		it.idle = idleness{since: now, waitedSince: now, lastRefusal: now, active: true}
	}
	if it.idle.active && it.waiting > 0 {
		a.wanted[it] = struct{}{}
	} else {
		delete(a.wanted, it)
	}
}

// Advance says that every event up to now has been observed. It reports whether
// the sale is stuck, which ends the trial.
func (a *Auditor) Advance(now int64) bool {
	a.now = max(a.now, now)
	var longest *item
	for it := range a.wanted {
		if longest == nil || it.idle.waitedSince < longest.idle.waitedSince ||
			it.idle.waitedSince == longest.idle.waitedSince && it.id < longest.id {
			longest = it
		}
	}
	if longest != nil {
		a.checkIdle(longest, longest.idle.waitedSince)
	}
	return a.stuck != ""
}

func (a *Auditor) checkIdle(it *item, since time.Duration) {
	idle := a.runningTime() - since
	if a.stuck != "" || idle < a.setup.StuckAfter {
		return
	}
	a.stuck = fmt.Sprintf("nobody held the lock for %s, while %s waited or kept being refused", brief(idle), plural(int64(it.waiting), "buyer"))
	v := violation{kind: stuckKind, at: a.now, text: a.stuck}
	for _, at := range a.open {
		if at != nil && at.item == it && at.waiting {
			at.kept = true
			v.second = at
			break
		}
	}
	v.first = a.victim
	if v.first != nil {
		a.stuck = v.first.fate() + "; " + a.stuck
		v.text = a.stuck
	}
	a.record(v)
}

func (a *Auditor) selfDeadlock(at *attempt) {
	at.kept = true
	a.stuck = at.name() + " held the lock and was refused when it asked again: a nested call would wait for itself"
	a.record(violation{kind: stuckKind, at: a.now, first: at, text: a.stuck})
}
