// Package locktest is the conformance suite that every lock runs, lockbench's
// and yours:
//
//	func TestMyLock(t *testing.T) {
//		locktest.Run(t, mylock.Strategy(), locktest.Config{Servers: []string{locktest.Redis(t)}})
//	}
//
// It checks the contract of [strategies.Locker] where nothing fails: contexts, errors
// and goroutines, and the plainest scenes of `lockbench check`, under the same judge.
// What a lock does when a request fails is for that command to find out.
package locktest

import (
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/strategies"
)

// Config says where and how a lock is tested.
type Config struct {
	// Servers becomes Env.Servers. What the lock leaves there is named after an
	// Env.Namespace that starts with "lockbench_test_".
	Servers []string
	// TLSCA becomes Env.TLSCA.
	TLSCA []byte
	// Pipeline becomes Env.Pipeline.
	Pipeline bool
	// OneProcess is for a lock that excludes only the callers of one Locker.
	OneProcess bool
}

// Run checks a strategy against the lock contract and against its own claims,
// each check in a subtest. It takes a little over two of the shortest leases that
// the server grants, has at most 24 requests open at once, and may run beside
// parallel tests.
func Run(t *testing.T, strategy strategies.Strategy, config Config) {
	t.Helper()
	s := suite{
		Strategy: strategy, Config: config,
		patience:    30 * time.Second,
		shortLeases: []time.Duration{300 * time.Millisecond, 2 * time.Second, 8 * time.Second},
	}
	report := func(c check) {
		t.Run(c.name, func(t *testing.T) {
			if err := s.run(c); err != nil {
				t.Error(err)
			}
		})
	}
	var sleepers sync.WaitGroup
	for _, c := range checksOf(strategy) {
		if c.kind == timed {
			sleepers.Go(func() { report(c) })
		} else {
			report(c)
		}
	}
	sleepers.Wait()
	report(leakCheck)
}

type suite struct {
	strategies.Strategy
	Config
	// patience is the limit on what should happen at once.
	patience time.Duration
	// shortLeases are those of a timed check's attempts.
	shortLeases []time.Duration
}

// A check is one sentence of the contract.
type check struct {
	name string
	kind int
	run  func(*bench)
}

// The kinds of check.
const (
	// exact ones are tried once.
	exact = iota
	// timed ones can fail by a stall of the machine. They are tried again with longer leases, and must pass once.
	timed
	// judged ones do not sleep, but are tried again likewise, with more slack.
	judged
)

func (s suite) run(c check) (err error) {
	for _, lease := range s.shortLeases {
		err = s.attempt(c, lease)
		if err == nil || c.kind == exact {
			break
		}
	}
	return err
}

// Redis starts a stand-in for Redis inside the test's process, and returns its
// URL. It is miniredis with keys that really expire, and stops with the test.
func Redis(t testing.TB) string {
	t.Helper()
	server := miniredis.RunT(t)
	last := time.Now()
	// Its own ClockTTL would let keys expire in the middle of a script.
	t.Cleanup(clock.Every(5*time.Millisecond, func() {
		step := time.Since(last)
		server.FastForward(step)
		last = last.Add(step)
	}))
	return "redis://" + server.Addr()
}
