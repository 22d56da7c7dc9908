package sessionlock

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/strategies"
)

var errEnded = errors.New("the hold has ended")

// A holder is an owner's session, from its first request to its last release.
type holder struct {
	*locker
	claim
	name    any
	session *sqlconn.Session

	mu    sync.Mutex
	depth int
}

// reenter asks again on the session that holds the lock, as nested code on one
// connection would. Cancelling that would end the session, and the outer hold.
func (h *holder) reenter(ctx context.Context) (strategies.Hold, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.depth == 0 {
		return strategies.Hold{}, errEnded
	}
	granted, err := h.try(context.WithoutCancel(ctx))
	if err != nil {
		h.session.Disconnect()
		return strategies.Hold{}, err
	}
	if !granted {
		return strategies.Hold{}, strategies.ErrNotAcquired
	}
	return h.enter(), nil
}

func (h *holder) enter() strategies.Hold {
	h.depth++
	released := false
	return strategies.Hold{Release: func(ctx context.Context) error {
		h.mu.Lock()
		defer h.mu.Unlock()
		if released {
			return strategies.ErrNotHeld // the session may be someone else's by now
		}
		released = true
		h.depth--
		if h.depth == 0 {
			h.holders.CompareAndDelete(h.claim, h)
			defer h.session.Return()
		} else if h.Unlock == "" {
			return nil // a transaction cannot give up one lock and go on
		}
		return h.unlock(ctx)
	}}
}

// unlock leaves the session without this hold, by ending it if need be.
func (h *holder) unlock(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sqlconn.Timeout)
	defer cancel()
	held := true
	if h.Unlock == "" {
		_, err = h.session.Exec(ctx, "COMMIT")
	} else {
		var answer *bool
		err = h.session.Row(ctx, h.Unlock, h.name).Scan(&answer)
		held = answer != nil && *answer
	}
	switch {
	case err != nil:
		h.session.Disconnect()
		if ctx.Err() != nil {
			return err
		}
		return fmt.Errorf("%w: its session had ended: %w", strategies.ErrNotHeld, err)
	case !held:
		return strategies.ErrNotHeld
	}
	return nil
}

func (h *holder) disconnect() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.depth > 0 {
		h.session.Disconnect()
	}
}
