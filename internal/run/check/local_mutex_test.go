package check

import (
	"cmp"
	"context"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// localMutex lets one owner of each process at a time ask the server, as Spring's RedisLockRegistry does.
type localMutex struct {
	strategies.Locker
	mutexes sync.Map
}

func behindLocalMutex(name string, lock strategies.Strategy) strategies.Strategy {
	open := lock.Open
	lock.Name, lock.Open = name, func(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
		inner, err := open(ctx, env)
		return &localMutex{Locker: inner}, err
	}
	return lock
}

func (l *localMutex) Acquire(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
	stored, _ := l.mutexes.LoadOrStore(req.Key, semaphore.NewWeighted(1))
	mutex := stored.(*semaphore.Weighted)
	waiting, stop := context.WithTimeout(ctx, req.Wait)
	defer stop()
	if !mutex.TryAcquire(1) && mutex.Acquire(waiting, 1) != nil {
		return strategies.Hold{}, cmp.Or(ctx.Err(), strategies.ErrNotAcquired)
	}
	deadline, _ := waiting.Deadline()
	req.Wait = max(0, time.Until(deadline))
	hold, err := l.Locker.Acquire(ctx, req)
	if err != nil {
		mutex.Release(1)
		return hold, err
	}
	release := hold.Release
	hold.Release = func(ctx context.Context) error {
		defer mutex.Release(1)
		return release(ctx)
	}
	return hold, nil
}

func TestALocalMutexMayOutlastALostHold(t *testing.T) {
	experiments := []string{
		"lost-hold/cut-off/neighbour-keeps",
		"lost-hold/cut-off/successor-dies",
		"lost-hold/successor-cannot-release",
	}
	together(t, experiments, func(name string) string { return name }, func(t *testing.T, name string) {
		result := checked(t, catalog.Lock(lockWith("local-sound")), name)
		if result.Verdict == results.Broken || result.Experiments != 1 {
			t.Errorf("got %+v", result)
		}
	})
}
