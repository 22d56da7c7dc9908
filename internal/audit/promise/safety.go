package promise

import (
	"slices"

	"github.com/lockbench/lockbench/internal/audit"
)

// safety returns the first grant that the model cannot explain, and then a token that
// did not rise before that grant.
func (k *lock) safety() (symptoms []symptom) {
	holds := k.holds
	for i, h := range holds {
		if k.withoutServer(h, holds[:i]) {
			symptoms = []symptom{{kind: grantWithoutServer, at: h.Answered, call: h.call}}
		} else if !k.hadRoom(h, holds[:i]) {
			symptoms = []symptom{{kind: overlap, at: h.Answered, call: h.call, holds: h.beside}}
		}
		if symptoms != nil {
			holds = holds[:i]
			break
		}
	}
	return append(symptoms, k.lowToken(holds)...)
}

// hadRoom asks the model whether a hold fits beside those that surely stood. Holds that only
// may have stood do not count, because the model allows whatever it allows with an owner fewer.
// So one sweep does, and no search of all orders is needed.
func (k *lock) hadRoom(h *hold, earlier []*hold) bool {
	if h.timely() || k.admits(h.beside, h.Shared) {
		return k.admits(h.beside, h.Shared)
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

// lowToken compares each token with that of the last hold that surely came before. Readers
// write nothing, and may share a token.
func (k *lock) lowToken(holds []*hold) []symptom {
	holds = filter(holds, func(h *hold) bool { return h.Fenced && !h.Shared && h.timely() })
	for i, h := range holds {
		before := last(holds[:i], func(e *hold) bool { return e.Answered < h.Sent || !k.admits([]*hold{e}, false) })
		if before != nil && h.Fence <= before.Fence && k.first(0, before.Sent, isForgetting) > h.Answered {
			return []symptom{{kind: tokenTooLow, at: h.Answered, call: h.call, holds: []*hold{before}}}
		}
	}
	return nil
}
