package e2e

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/memlock"
	"github.com/lockbench/lockbench/strategies/redislock"
)

// flawed is a sound lock with something put before its Acquire.
func flawed(name string, sound strategies.Strategy,
	spoil func(strategies.Locker) strategies.LockerFunc) strategies.Strategy {
	return strategies.Strategy{Name: name, Needs: sound.Needs,
		Open: func(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
			locker, err := sound.Open(ctx, env)
			return spoil(locker), err
		}}
}

var freeHold = strategies.Hold{Release: func(context.Context) error { return nil }}

func flawedLocks() []strategies.Strategy {
	return append(flawedSharing(), []strategies.Strategy{
		flawed("once-in-200", redislock.Lua(), func(sound strategies.Locker) strategies.LockerFunc {
			var calls atomic.Int64
			held := make(chan struct{})
			return func(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
				if calls.Add(1) == 200 {
					<-held // the next holder's company
					return freeHold, nil
				}
				hold, err := sound.Acquire(ctx, req)
				select {
				case held <- struct{}{}:
				default:
				}
				return hold, err
			}
		}),
		flawed("sleeps-on-a-free-lock", redislock.Lua(), func(sound strategies.Locker) strategies.LockerFunc {
			var calls atomic.Int64
			return func(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
				if calls.Add(1) == 3 {
					<-ctx.Done()
				}
				return sound.Acquire(ctx, req)
			}
		}),
		flawed("same-fence", redislock.Lua(), func(sound strategies.Locker) strategies.LockerFunc {
			return func(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
				_, _ = io.WriteString(os.Stdout, "locks may print\n")
				hold, err := sound.Acquire(ctx, req)
				hold.Fence, hold.Fenced = 7, true
				return hold, err
			}
		}),
		flawed("releases-in-the-background", redislock.Lua(), func(sound strategies.Locker) strategies.LockerFunc {
			var pending atomic.Pointer[func()]
			return func(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
				if finish := pending.Load(); finish != nil {
					(*finish)()
				}
				hold, err := sound.Acquire(ctx, req)
				return strategies.Hold{Release: func(context.Context) error {
					finish := sync.OnceFunc(func() { _ = hold.Release(context.Background()) })
					pending.Store(&finish)
					time.AfterFunc(100*time.Millisecond, finish)
					return nil
				}}, err
			}
		}),
		flawed("throws", redislock.Lua(), func(sound strategies.Locker) strategies.LockerFunc {
			var calls atomic.Int64
			return func(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
				if calls.Add(1) > 1 {
					return strategies.Hold{}, errors.New("unexpected keyword argument")
				}
				return sound.Acquire(ctx, req)
			}
		}),
		flawed("never-unlocks", redislock.Lua(), func(sound strategies.Locker) strategies.LockerFunc {
			return func(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
				_, err := sound.Acquire(ctx, req)
				return freeHold, err
			}
		}),
		{Name: "lives-elsewhere", Needs: strategies.Redis, Open: openElsewhere},
		{Name: "ignores-its-server", Needs: strategies.Redis, Open: memlock.Local().Open},
		{Name: "check-then-delete", Needs: strategies.Redis, Open: openCheckThenDelete},
	}...)
}

const otherServer = "E2E_OTHER_SERVER"

// openElsewhere keeps its lock on a server of its own, and only pings the one it is given.
func openElsewhere(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
	options, parseErr := redis.ParseURL(env.Servers[0])
	given := redis.NewClient(options)
	env.Servers = []string{os.Getenv(otherServer)}
	sound, err := redislock.Lua().Open(ctx, env)
	return strategies.LockerFunc(func(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
		given.Ping(ctx)
		return sound.Acquire(ctx, req)
	}), errors.Join(parseErr, err)
}

// openCheckThenDelete is a user's lock, which tells lockbench nothing of its steps.
func openCheckThenDelete(_ context.Context, env strategies.Env) (strategies.Locker, error) {
	options, err := redis.ParseURL(env.Servers[0])
	client := redis.NewClient(options)
	return strategies.LockerFunc(func(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
		hold := strategies.Hold{Release: func(ctx context.Context) error {
			if client.Get(ctx, req.Key).Val() != req.Owner {
				return strategies.ErrNotHeld
			}
			return client.Del(ctx, req.Key).Err()
		}}
		return hold, env.Retry.Poll(ctx, req,
			func() (bool, error) { return client.SetNX(ctx, req.Key, req.Owner, env.TTL).Result() })
	}), err
}

func sellFlawed(t *testing.T, words string) []results.Result {
	t.Helper()
	return prepare(t, words+" --format json").with(asLockbench + "=flawed").exits(0).json().Results
}

func TestALockThatAdmitsASecondHolderOnceIn200IsCaught(t *testing.T) {
	trial := sellFlawed(t, "--strategy once-in-200 --clients 200 --procs 1 --stock 200 --hold 5ms")[0].Trials[0]
	if *trial.Overlaps == 0 || trial.Verdict == results.Safe {
		t.Errorf("%s with %d overlaps", trial.Verdict, *trial.Overlaps)
	}
}

func TestAWaiterAsleepOnAFreeLockIsStuckAndEndsTheTrial(t *testing.T) {
	t.Parallel()
	r := sellFlawed(t, "--strategy sleeps-on-a-free-lock --clients 20 --ttl 1s --wait 1h")[0]
	expectVerdict(t, r, results.Stuck)
	if r.Trials[0].Outcomes.GaveUp != 4 || r.Trials[0].Seconds < (2*time.Second).Seconds() {
		t.Errorf("%+v after %v s", r.Trials[0].Outcomes, r.Trials[0].Seconds)
	}
}

func TestFencesThatDoNotRiseAreInconclusive(t *testing.T) {
	t.Parallel()
	r := sellFlawed(t, "--strategy same-fence --clients 10")[0]
	expectVerdict(t, r, results.Inconclusive)
	expectText(t, r.Trials[0].Evidence, "a higher token than the last")
	expectVerdict(t, sellFlawed(t, "faults --strategy same-fence --fault slow")[0], results.Inconclusive)
}

func TestALockThatMostlyThrowsIsInconclusive(t *testing.T) {
	t.Parallel()
	r := sellFlawed(t, "--strategy throws --clients 20 --procs 1")[0]
	expectVerdict(t, r, results.Inconclusive)
	expectText(t, r.Trials[0].Evidence, "19 of 20 attempts ended in an error")
}

func TestAReleaseThatFreesNothingIsNamedAndKeepsNobodyWaitingForMinutes(t *testing.T) {
	t.Parallel()
	needRedis(t)
	warnings := strings.Join(sellFlawed(t, "--strategy never-unlocks --clients 4 --ttl 1s")[0].Warnings, "\n")
	expectText(t, warnings, "frees nothing")
	if strings.Contains(warnings, "raise --ttl") {
		t.Error(warnings)
	}
	r := sellFlawed(t, "faults --strategy never-unlocks --fault failover")[0]
	expectVerdict(t, r, results.Inconclusive)
	expectText(t, r.Trials[0].Evidence, "may free nothing")
}

func TestAServerThatDoesNotKeepTheLockIsNotStruck(t *testing.T) {
	t.Parallel()
	_, hostPort := usersRedis(t)
	environment := []string{asLockbench + "=flawed", otherServer + "=redis://" + hostPort}
	all := prepare(t, "faults --strategy lives-elsewhere --fault failover,restart,lost-reply "+
		"--format json").with(environment...).exits(0).json().Results
	for _, r := range all {
		if len(r.Trials) > 0 || r.Inapplicable || !strings.Contains(r.Skipped, "not kept on the redis") {
			t.Errorf("%s: %s, skipped %q", r.Fault, r.Verdict, r.Skipped)
		}
	}
	expectRefusal(t, prepare(t, "--strategy lives-elsewhere --add-rtt 1ms").with(environment...), 2,
		"not kept on the redis")
}

func TestAFaultThatCannotReachALockIsNeverSafe(t *testing.T) {
	t.Parallel()
	needRedis(t)
	all := sellFlawed(t, "faults --strategy ignores-its-server --fault partition,lost-reply,split-release,restart")
	for _, r := range all {
		if len(r.Trials) > 0 || !strings.Contains(r.Skipped, "sent nothing") {
			t.Errorf("%s: %s, skipped %q", r.Fault, r.Verdict, r.Skipped)
		}
	}
}

func TestNoEarlierHoldSurvivesOnTheReplicaToTurnTheRivalAway(t *testing.T) {
	t.Parallel()
	needRedis(t)
	expectVerdict(t, sellFlawed(t, "faults --strategy releases-in-the-background --fault failover --clients 4")[0],
		results.Unsafe)
}

func TestASplitReleaseIsFoundOnTheWire(t *testing.T) {
	t.Parallel()
	all := sellFlawed(t, "faults --strategy check-then-delete --fault late-release,split-release")
	expectVerdict(t, all[0], results.Safe)
	expectVerdict(t, all[1], results.Unsafe)
	if all[0].Summary.CommandsPerAttempt != nil {
		t.Error("an unmetered lock has a figure for its commands")
	}
}
