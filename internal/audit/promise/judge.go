package promise

import (
	"cmp"
	"slices"

	"github.com/lockbench/lockbench/internal/audit"
)

// A Judgement is what one history shows.
type Judgement struct {
	// Violations are in the order of time. There is at most one for each rule.
	Violations []Violation
	// Tested has the promises that the history could have shown to be broken.
	Tested map[string]bool
	// Stalled means that the machine may have hidden a violation: it stood still for
	// long or for most of a hold-up, or its stalls are all that excuses one.
	Stalled bool
}

// Judge reports the violations that a history proves. Wherever the order or the time of
// something is in doubt, the doubt counts for the lock.
func Judge(history History, traits Traits) Judgement { return limits{traits, usual}.judge(history) }

func (l limits) judge(history History) Judgement {
	judgement := l.judgeOnce(history)
	if slices.ContainsFunc(history.Strikes, isStall) {
		stalls := faults{limits: l, strikes: filter(history.Strikes, isStall)}
		long := slices.ContainsFunc(history.Strikes, func(s audit.Strike) bool {
			length := s.End - s.Begin
			if s.Effect.Delays() {
				return stalls.delay(0, s.Begin, s.End) > times(l.allow.StalledHoldUp, max(length, l.moment()))
			}
			return isStall(s) && length > l.moment()
		})
		history.Strikes = slices.DeleteFunc(slices.Clone(history.Strikes), isStall)
		judgement.Stalled = long || len(l.judgeOnce(history).Violations) > len(judgement.Violations)
	}
	return judgement
}

func (l limits) judgeOnce(history History) Judgement {
	judgement := Judgement{Tested: map[string]bool{}}
	var all []Violation
	for _, k := range l.locksOf(history) {
		k.safety()
		k.liveness()
		all = append(all, k.found...)
		k.noteTested(judgement.Tested)
	}
	slices.SortStableFunc(all, func(a, b Violation) int { return cmp.Compare(a.At, b.At) })
	for _, v := range all {
		for _, name := range v.Promises {
			judgement.Tested[name] = true
		}
		if _, known := judgement.Find(v.Rule); !known {
			judgement.Violations = append(judgement.Violations, v)
		}
	}
	return judgement
}

// Find returns the violation of a rule.
func (j Judgement) Find(rule Rule) (Violation, bool) {
	for _, v := range j.Violations {
		if v.Rule == rule {
			return v, true
		}
	}
	return Violation{}, false
}

// noteTested adds the promises that an acquire put to the test.
func (k *lock) noteTested(tested map[string]bool) {
	note := func(name string, shown bool) { tested[name] = tested[name] || shown }
	for _, c := range k.acquires {
		note(Waiting, c.Wait > 0 && !c.excused)
		note(Recovery, !c.excused && k.recovered(c.Process, c.Sent))
		rivals := filter(k.holds, func(h *hold) bool {
			return h.Owner != c.Owner && h.Answered <= c.Sent && c.Answered <= h.sureUntil
		})
		if !k.admits(rivals, c.Shared) {
			age := c.Answered - rivals[0].leaseStart
			note(Exclusion, true)
			note(Lease, age > k.leases(k.allow.MidLease))
			note(Renewal, k.Renewed && age > k.Lease)
			note(Reentry, slices.ContainsFunc(rivals, func(h *hold) bool { return h.innerRelease < c.Sent }))
		}
	}
	lastAcquire := k.acquires[len(k.acquires)-1].Sent
	for i, h := range k.holds {
		note(Release, h.released < lastAcquire)
		note(Lease, h.died < min(h.released, lastAcquire))
		note(Fence, h.Fenced && i > 0)
	}
}

func filter[T any](all []T, keep func(T) bool) (kept []T) {
	for _, one := range all {
		if keep(one) {
			kept = append(kept, one)
		}
	}
	return kept
}

// last is the last one that matches, or nil.
func last[T any](all []*T, matches func(*T) bool) *T {
	for _, one := range slices.Backward(all) {
		if matches(one) {
			return one
		}
	}
	return nil
}
