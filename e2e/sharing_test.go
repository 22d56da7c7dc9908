package e2e

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/redislock"
)

// flawedSharing are locks with several holders, and one that a busy crowd polls.
func flawedSharing() []strategies.Strategy {
	understated, mixing := redislock.Semaphore(), redislock.RWLock()
	understated.Name = "one-permit-too-many"
	understated.Permits = func(env strategies.Env) int { return env.Permits - 1 }
	mixing.Name = "writers-share"
	mixing.Open = flawed("", mixing, func(sound strategies.Locker) strategies.LockerFunc {
		return func(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
			req.Shared = true
			return sound.Acquire(ctx, req)
		}
	}).Open
	// It dies with its process, so only a lone acquire in the same worker finds it taken.
	spinning := strategies.Strategy{Name: "polled-and-never-freed",
		Open: func(context.Context, strategies.Env) (strategies.Locker, error) {
			var taken atomic.Bool
			retry := strategies.Retry{Min: 200 * time.Microsecond}
			return strategies.LockerFunc(func(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
				return freeHold, retry.Poll(ctx, req, func() (bool, error) { return !taken.Swap(true), nil })
			}), nil
		}}
	return []strategies.Strategy{understated, mixing, spinning}
}

func TestPermitsSweepOnlyTheSemaphore(t *testing.T) {
	t.Parallel()
	run := sell(t, "--strategy semaphore,lua --permits 1,4 --clients 20 --stock 10 --procs 2 --hold 5ms")
	permits := map[string]int{}
	for _, r := range run.Results {
		permits[r.Strategy] += r.Permits
		expectVerdict(t, r, results.Safe)
		if r.Trials[0].Sold != 10 {
			t.Errorf("%s with %d permits sold %d of 10", r.Strategy, r.Permits, r.Trials[0].Sold)
		}
	}
	if len(run.Results) != 3 || permits["semaphore"] != 5 || permits["lua"] != 0 {
		t.Errorf("%d results, with these permits in all: %v", len(run.Results), permits)
	}
	expectText(t, prepare(t, "--strategy lua --permits 4 --clients 4 --procs 1").exits(0).stderr.String(),
		"--permits has no effect")
}

func TestReadersLookAndBuyNothing(t *testing.T) {
	t.Parallel()
	all := sell(t,
		"--strategy rwlock,fenced,atomic --readers 75% --clients 40 --stock 40 --procs 2 --hold 5ms --seed 1").Results
	for _, r := range all {
		expectVerdict(t, r, results.Safe)
		trial := r.Trials[0]
		looked, readers, writers := trial.Outcomes.Looked, trial.Latency[results.LatencyReaders].Count,
			trial.Latency[results.LatencyWriters].Count
		if looked < 28 || looked > 32 || readers != looked || writers != 40-looked || trial.Sold != writers ||
			*trial.Undersold != 0 {
			t.Errorf("%s: %d looked and %d bought, with %d readers' and %d writers' latencies", r.Strategy, looked,
				trial.Sold, readers, writers)
		}
	}
}

func TestMoreHoldersThanTheLockAllowsAreCaught(t *testing.T) {
	t.Parallel()
	got := sellFlawed(t,
		"--strategy one-permit-too-many,writers-share --permits 3 --readers 50% --clients 30 --procs 2 --hold 50ms")
	expectVerdict(t, got[0], results.Overlap)
	expectText(t, got[0].Trials[0].Evidence, "all 2 permits were taken")
	expectVerdict(t, got[1], results.Unsafe)
}

func TestALockThatIsNeverFreedIsStuckHoweverBusilyItIsPolled(t *testing.T) {
	t.Parallel()
	expectVerdict(t, sellFlawed(t, "--strategy polled-and-never-freed --clients 200 --procs 1 --ttl 200ms")[0],
		results.Stuck)
}
