package sessionlock

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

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

const (
	// longestWait is within what every server takes as a time limit: PostgreSQL
	// counts milliseconds in 31 bits.
	longestWait = 24 * 24 * time.Hour
	// overdue is how long after its limit a wait may go unanswered.
	overdue = time.Second
	// evictionLimit bounds an eviction, for a server that is out of reach.
	evictionLimit = 3 * time.Second
	evictionPause = 20 * time.Millisecond
)

// wait queues on the server, which also keeps the time. A waiter that leaves
// earlier must be evicted: if it only closed its socket, the server would not
// notice, and would keep its connection and its place in the queue.
func (h *holder) wait(ctx context.Context, limit time.Duration) (bool, error) {
	limit = min(max(limit, time.Millisecond), longestWait)
	// The tag finds the statement. A session's id could, after a restart or
	// behind a balancer, be a stranger's.
	tag := "/* lockbench " + rand.Text() + " */ "
	patience, cancel := context.WithTimeout(ctx, limit+overdue)
	defer cancel()
	statement, abandon := context.WithCancel(context.WithoutCancel(ctx))
	answered, evicted := make(chan struct{}), make(chan struct{})
	spare := context.AfterFunc(patience, func() {
		defer close(evicted)
		defer abandon()
		h.evict(statement, tag, answered)
	})
	granted, err := h.ask(statement, tag+h.Wait(limit))
	close(answered)
	if spare() {
		abandon()
		return granted, err
	}
	<-evicted
	if err == nil && granted {
		_ = h.unlock(ctx) // sooner than the server would notice the disconnection
	}
	return false, strategies.ErrNotAcquired
}

// evict repeats, because the statement may not have reached the server yet.
func (h *holder) evict(ctx context.Context, tag string, answered <-chan struct{}) {
	ctx, cancel := context.WithTimeout(ctx, evictionLimit)
	defer cancel()
	for {
		_ = h.evictor.With(ctx, func(session *sqlconn.Session) error { return h.Evict(ctx, session, tag+"%") })
		select {
		case <-answered:
			return
		case <-ctx.Done():
			return
		case <-time.After(evictionPause):
		}
	}
}
