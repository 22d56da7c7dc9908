// Package memlock has the lock that needs no server, and works in one process only.
package memlock

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

// Local is a mutex for each key, inside each process.
func Local() strategies.Strategy {
	return strategies.Strategy{
		Name:    "local",
		Summary: "a mutex inside each process",
		Explanation: strategies.Explanation{
			Mechanism: "Each process keeps one mutex for each item, like sync.Mutex or Java's synchronized. Waiters " +
				"get it in the order in which they came. It has no lease and sends nothing to any server.",
			Breaks: "It fails as soon as there is a second process. Each process has a mutex of its own, so one " +
				"buyer from every process is inside at once, with no fault at all.",
			Instead: "Use a lock that all processes share, such as lua. Or use atomic, which needs no lock.",
			Show:    "lockbench --strategy local --procs 4",
		},
		Open:        func(context.Context, strategies.Env) (strategies.Locker, error) { return &mutexes{}, nil },
		Connections: func(strategies.Env) int { return 0 },
	}
}

// A mutex is full while it is held. Unlike sync.Mutex, a wait for it can end.
type mutex chan struct{}

type mutexes struct{ byKey sync.Map }

func (*mutexes) Lease() time.Duration { return 0 }

func (l *mutexes) Acquire(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
	if err := ctx.Err(); err != nil {
		return strategies.Hold{}, err
	}
	m := l.of(req.Key)
	select {
	case m <- struct{}{}:
		return m.hold(), nil
	default:
	}
	if req.Wait <= 0 {
		return strategies.Hold{}, strategies.ErrNotAcquired
	}
	limit := time.After(req.Wait)
	req.Waiting()
	select {
	case m <- struct{}{}:
		return m.hold(), nil
	case <-limit:
		return strategies.Hold{}, strategies.ErrNotAcquired
	case <-ctx.Done():
		return strategies.Hold{}, ctx.Err()
	}
}

func (l *mutexes) of(key string) mutex {
	m, known := l.byKey.Load(key)
	if !known {
		m, _ = l.byKey.LoadOrStore(key, make(mutex, 1))
	}
	return m.(mutex)
}

func (m mutex) hold() strategies.Hold {
	var released atomic.Bool
	return strategies.Hold{Release: func(context.Context) error {
		if released.Swap(true) {
			return strategies.ErrNotHeld
		}
		<-m
		return nil
	}}
}
