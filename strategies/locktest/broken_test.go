package locktest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/strategies"
)

// A table is the server of a lock that keeps the contract, but for one flaw.
type table struct {
	flaw string
	// testOver ends what a flaw leaves hanging.
	testOver <-chan struct{}

	mu      sync.Mutex
	entries map[string]*entry
	fence   int64
}

type entry struct {
	owner   string
	count   int
	fence   int64
	expires time.Time
}

func flawed(t *testing.T, flaw string) strategies.Strategy {
	server := &table{flaw: flaw, testOver: t.Context().Done(), entries: map[string]*entry{}}
	return strategies.Strategy{
		Name: flaw, Reentrant: true, Renewed: true, Fenced: true,
		Open: func(_ context.Context, env strategies.Env) (strategies.Locker, error) {
			if flaw == "leaks a goroutine" {
				go func() { <-server.testOver }()
			}
			return strategies.LockerFunc(func(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
				return server.acquire(ctx, env, req)
			}), nil
		},
	}
}

func (s *table) acquire(
	ctx context.Context,
	env strategies.Env,
	req strategies.Request,
) (hold strategies.Hold, err error) {
	switch s.flaw {
	case "knows one process":
		req.Key += fmt.Sprintf("%p", env.Meter)
	case "has one lock for all keys":
		req.Key = env.Namespace
	case "caps the wait at the lease":
		req.Wait = min(req.Wait, env.TTL)
	case "takes no wait for no limit":
		if req.Wait == 0 {
			req.Wait = time.Hour
		}
	case "ignores cancelling":
		ctx = context.WithoutCancel(ctx)
	}
	err = env.Retry.Poll(ctx, req, func() (bool, error) {
		select {
		case <-s.testOver:
			return false, errors.New("the test is over")
		default:
		}
		hold = s.try(env, req)
		return hold.Release != nil, nil
	})
	switch {
	case s.flaw == "has its own errors" && err != nil:
		return hold, errors.New("busy")
	case s.flaw == "ends a hold with its context" && err == nil:
		context.AfterFunc(ctx, func() { _ = hold.Release(context.Background()) })
	case s.flaw == "abandons a grant" && err == nil && req.Wait == longLease:
		<-ctx.Done()
		return strategies.Hold{}, ctx.Err()
	}
	return hold, err
}

func (s *table) try(env strategies.Env, req strategies.Request) strategies.Hold {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries[req.Key]
	switch {
	case e == nil,
		s.flaw == "is not renewed" && time.Now().After(e.expires),
		s.flaw == "admits those who would wait" && req.Wait > 0:
		if s.flaw != "repeats its fence" {
			s.fence++
		}
		e = &entry{owner: req.Owner, fence: s.fence, expires: time.Now().Add(env.TTL)}
		s.entries[req.Key] = e
	case e.owner != req.Owner, s.flaw == "is not reentrant":
		return strategies.Hold{}
	case s.flaw == "raises the fence on re-entry":
		e.fence++
	}
	e.count++
	return strategies.Hold{Fence: e.fence, Fenced: s.flaw != "has no fence", Release: func(ctx context.Context) error {
		if s.flaw == "skips a release whose context has ended" && ctx.Err() != nil {
			return nil
		}
		if s.flaw == "admits those who would wait" {
			return nil
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		e.count--
		if e.count == 0 || s.flaw == "does not count entries" {
			delete(s.entries, req.Key)
		}
		return nil
	}}
}

func TestTheSuitePassesALockWithoutAFlaw(t *testing.T) {
	Run(t, flawed(t, ""), Config{})
}

func TestTheSuiteCatchesALockThat(t *testing.T) {
	var running sync.WaitGroup
	for _, c := range []struct {
		flaw, check, complaint string
		// hangs marks a flaw that shows only when the suite's patience runs out.
		hangs bool
	}{
		{"knows one process", "refused in every process", "in different processes", false},
		{"admits those who would wait", "one at a time", "still held it", true},
		{"has its own errors", "refused in every process", "not ErrNotAcquired", false},
		{"has its own errors", "cancelling ends", "not the context's error", false},
		{"has one lock for all keys", "independent", "though it had room", true},
		{"caps the wait at the lease", "until its limit", "gave up after", false},
		{"takes no wait for no limit", "until its limit", "had not returned", true},
		{"ignores cancelling", "cancelling ends", "had not returned", true},
		{"abandons a grant", "leave the lock free", "after all contenders had left", true},
		{"ends a hold with its context", "outlives its context", "once the holder's context", false},
		{"skips a release whose context has ended", "release works", "whose context had ended", true},
		{"is not reentrant", "enter again", "asked for it again", false},
		{"does not count entries", "enter again", "released it only once", false},
		{"raises the fence on re-entry", "enter again", "changed the fence", false},
		{"is not renewed", "renewed", "was not renewed", false},
		{"has no fence", "one at a time", "had no fence", false},
		{"repeats its fence", "one at a time", "which is not higher", false},
		{"leaks a goroutine", "no goroutine", "broken_test.go", true},
	} {
		running.Go(func() {
			t.Run(c.flaw, func(t *testing.T) {
				all := append(checksOf(flawed(t, c.flaw)), leakCheck)
				check := all[slices.IndexFunc(all, func(k check) bool { return strings.Contains(k.name, c.check) })]
				var err error
				// A stall can hide a flaw, or be reported in its place.
				for _, scale := range []time.Duration{1, 4, 16} {
					s := suite{
						Strategy:    flawed(t, c.flaw),
						patience:    30 * time.Second,
						shortLeases: []time.Duration{scale * 200 * time.Millisecond},
					}
					if c.hangs {
						s.patience = scale * 500 * time.Millisecond
					}
					err = s.run(check)
					if err != nil && strings.Contains(err.Error(), c.complaint) {
						return
					}
				}
				t.Errorf("got %v, want a complaint of %q", err, c.complaint)
			})
		})
	}
	running.Wait()
}

func TestKeysExpireOnTheStandIn(t *testing.T) {
	options, err := redis.ParseURL(Redis(t))
	if err != nil {
		t.Fatal(err)
	}
	client := redis.NewClient(options)
	defer func() { _ = client.Close() }()
	if err := client.Set(t.Context(), "key", 1, 20*time.Millisecond).Err(); err != nil {
		t.Fatal(err)
	}
	for start := time.Now(); !errors.Is(client.Get(t.Context(), "key").Err(),
		redis.Nil); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			t.Fatal("the key is still there")
		}
	}
}
