package audit

import (
	"cmp"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/results"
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

func (a *Auditor) beginWait(at *attempt) {
	it := at.lock
	now := a.runningTime()
	at.waiting = true
	a.contest.mostAtOneLock = max(a.contest.mostAtOneLock, it.users)
	it.waiting++
	if it.waiting == 1 {
		it.idle.waitedSince = now
		// Two refusals far apart are not a lock that keeps refusing.
		if now-it.idle.lastRefusal > a.stuckAfter/2 {
			it.idle.active = false
		}
	}
	a.updateIdleness(it)
}

func (a *Auditor) endWait(at *attempt, refused bool) {
	if !at.waiting {
		return
	}
	it := at.lock
	now := a.runningTime()
	if refused && it.idle.active {
		it.idle.lastRefusal = now
		a.checkIdle(it, it.idle.since)
	}
	at.waiting = false
	it.waiting--
	if it.waiting == 0 && !refused {
		it.idle.active = false
	}
	a.updateIdleness(it)
}

func (a *Auditor) updateIdleness(it *lock) {
	switch {
	case len(it.holders) > 0:
		it.idle.active = false
	case it.waiting > 0 && !it.idle.active:
		now := a.runningTime()
		it.idle = idleness{since: now, waitedSince: now, lastRefusal: now, active: true}
	}
	if it.idle.active && it.waiting > 0 {
		a.wanted[it] = true
	} else {
		delete(a.wanted, it)
	}
}

// Advance says that every event up to now has been observed. It reports whether
// the sale is stuck, which ends the trial.
func (a *Auditor) Advance(now int64) bool {
	a.now = max(a.now, now)
	var longest *lock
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

// HalfStuck tells whether some lock is halfway to being called stuck.
func (a *Auditor) HalfStuck() bool {
	for it := range a.wanted {
		if a.runningTime()-it.idle.since > a.stuckAfter/2 {
			return true
		}
	}
	return false
}

// StuckInDoubt tells whether the buyers of a stuck sale, who used that many cores while
// nobody held the lock, may only have been too busy to take it. It names the lock.
func (a *Auditor) StuckInDoubt(workerCores float64) (lock int, inDoubt bool) {
	return int(a.stuckLock), a.stuckWaiters >= 100 && workerCores >= 0.3
}

// judgeStuck gives the verdict of a sale that got stuck.
func (a *Auditor) judgeStuck(after Ending) (results.Verdict, string) {
	_, inDoubt := a.StuckInDoubt(after.WorkerCores)
	switch {
	case after.RefusedAlone:
		return results.Stuck, sentence(a.stuck, "after they had all left, one lone acquire was refused too")
	case inDoubt:
		return results.Inconclusive, fmt.Sprintf("%s; their tries kept %.1f cores busy, "+
			"and the lock was not found taken after they had left, so the load generator may be the cause: "+
			"lower --clients, cap --threads or add workers", a.stuck, after.WorkerCores)
	}
	return results.Stuck, a.stuck
}

func (a *Auditor) checkIdle(it *lock, since time.Duration) {
	idle := a.runningTime() - since
	if a.stuck != "" || idle < a.stuckAfter {
		return
	}
	a.stuck = fmt.Sprintf("nobody held the lock for %s, while %s waited or kept being refused", brief(idle),
		plural(int64(it.waiting), "buyer"))
	if a.victim != nil {
		a.stuck = a.victim.fate() + "; " + a.stuck
	}
	a.stuckWaiters = it.waiting
	a.stuckLock = it.id
	var waiter *attempt
	for _, at := range a.openAttempts() {
		if at.lock == it && at.waiting {
			waiter = cmp.Or(waiter, at)
		}
	}
	a.record(stuckKind, a.now, a.stuck, a.victim, waiter)
}

func (a *Auditor) selfDeadlock(at *attempt) {
	a.stuck = at.name() + " held the lock and was refused when it asked again: a nested call would wait for itself"
	a.record(stuckKind, a.now, a.stuck, at)
}
