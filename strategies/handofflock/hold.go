package handofflock

import "github.com/lockbench/lockbench/strategies"

// A Hold is one grant of a lock. It is renewed until it is released.
type Hold struct {
	line     *line
	turn     *turn
	fence    int64
	released bool
}

// Fence is a token from 1 to [strategies.MaxFence], above that of every earlier
// holder of the lock and the same on re-entry. Have the protected resource
// refuse older tokens, on reads as well as writes.
func (h *Hold) Fence() int64 { return h.fence }

// Lost is closed when the lease may have run out, or Redis has forgotten the
// lock. A frozen process learns that too late, so it is no substitute for Fence.
// After Release it means nothing.
func (h *Hold) Lost() <-chan struct{} { return h.turn.lost }

// Release gives the hold up. It returns [strategies.ErrNotHeld] if the lock is
// known to have been lost, or the hold was released before. After any other
// error the lock is free within one lease.
func (h *Hold) Release() error {
	h.line.mu.Lock()
	confirmed, err := h.release()
	h.line.mu.Unlock()
	if confirmed != nil {
		return <-confirmed
	}
	return err
}

// release returns a channel if the caller is to wait for Redis.
func (h *Hold) release() (<-chan error, error) {
	l := h.line
	if h.released || l.turn != h.turn {
		return nil, strategies.ErrNotHeld
	}
	h.released = true
	if l.loseIfExpired() {
		l.advance()
		return nil, strategies.ErrNotHeld
	}
	h.turn.depth--
	if h.turn.depth > 0 {
		return nil, nil
	}
	if l.waiters.Len() > 0 && h.turn.left > 0 && l.worthStarting(h.turn.expiry) {
		l.pass()
		return nil, nil
	}
	l.turn = nil
	l.retireTicket()
	var confirmed <-chan error
	if l.waiters.Len() == 0 {
		confirmed = l.confirmLeaving()
	}
	l.advance()
	return confirmed, nil
}
