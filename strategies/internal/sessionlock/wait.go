package sessionlock

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/strategies"
)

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
