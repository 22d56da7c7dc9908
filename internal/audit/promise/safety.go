package promise

import (
	"slices"

	"github.com/lockbench/lockbench/internal/audit"
)

// safety reports the first grant that the model cannot explain, and a token that did not rise before that grant.
func (k *lock) safety() {
	for i, h := range k.holds {
		earlier := k.holds[:i]
		switch {
		case k.withoutServer(h, earlier):
			k.report(h.Answered, broke(GrantedOnFault, Exclusion,
				"%s acquired the lock, though none of its requests had reached the server.", h))
		case !k.hadRoom(h, earlier):
			// Whatever the cause, the lock had more holders than it allows.
			k.report(h.Answered, k.explainOverlap(h).also(true, Exclusion))
		default:
			k.checkToken(h, earlier)
			continue
		}
		k.end = h.Answered // once too many have held a lock, nothing says whose it is
		return
	}
}

// hadRoom asks the model whether a hold fits beside those that surely stood. Holds that only
// may have stood do not count, because the model allows whatever it allows with an owner fewer.
// So one sweep does, and no search of all orders is needed.
func (k *lock) hadRoom(h *hold, earlier []*hold) bool {
	admitted := k.admits(h.beside, h.Shared)
	if admitted || h.timely() {
		return admitted
	}
	// A grant that came late stood for at least an instant, at its earliest end or after it.
	// Room can open only then, or when another hold ends.
	from := max(h.leaseStart, h.sureUntil)
	return k.admits(standing(earlier, from), h.Shared) || slices.ContainsFunc(earlier, func(e *hold) bool {
		return from < e.sureUntil && e.sureUntil < h.Answered && k.admits(standing(earlier, e.sureUntil), h.Shared)
	})
}

// withoutServer tells whether a lock was granted though no request can have reached the
// server. It spares a process that had the lock before, and may have kept it.
func (k *lock) withoutServer(h *hold, earlier []*hold) bool {
	return !slices.ContainsFunc(earlier, func(e *hold) bool { return e.Process == h.Process }) &&
		slices.ContainsFunc(k.strikes, func(s audit.Strike) bool {
			return s.Effect == audit.CutOff && s.Process == h.Process && s.Begin < h.leaseStart && h.Answered < s.End
		})
}

// checkToken compares a token with that of the last hold that surely came before.
func (k *lock) checkToken(h *hold, earlier []*hold) {
	before := last(earlier, func(e *hold) bool {
		return e.hasToken() && (e.Answered < h.Sent || !k.admits([]*hold{e}, false))
	})
	if before == nil || !h.hasToken() || h.Fence > before.Fence || k.first(0, before.Sent, isForgetting) <= h.Answered {
		return
	}
	k.report(h.Answered, broke(FenceDidNotRise, Fence,
		"%s held the lock with token %d. %s acquired it later and got token %d, which is not higher.",
		before, before.Fence, h, h.Fence))
}

// hasToken is false of readers, who write nothing and may share a token.
func (h *hold) hasToken() bool { return h.Fenced && !h.Shared && h.timely() }
