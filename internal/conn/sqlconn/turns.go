package sqlconn

import (
	"container/list"
	"context"
	"sync"
)

// turns is a fair semaphore that, unlike x/sync's, can tell a waiter that its
// place in the queue is taken.
type turns struct {
	mu   sync.Mutex
	free int
	// queue has a channel for each waiter, which is closed to grant its turn.
	queue list.List
}

// join returns nil if a turn was free, and otherwise what waits for one.
func (t *turns) join() (await func(context.Context) error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.free > 0 {
		t.free--
		return nil
	}
	granted := make(chan struct{})
	place := t.queue.PushBack(granted)
	return func(ctx context.Context) error {
		select {
		case <-granted:
			return nil
		case <-ctx.Done():
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		select {
		case <-granted:
			return nil
		default:
			t.queue.Remove(place)
			return ctx.Err()
		}
	}
}

func (t *turns) pass() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if first := t.queue.Front(); first != nil {
		close(t.queue.Remove(first).(chan struct{}))
	} else {
		t.free++
	}
}
