package check

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/strategies"
)

// A flaw is one bug in an otherwise sound lock, after the public report that is named, if one is.
type flaw struct {
	name, promise string
	// shownBy, if set, is an experiment that shows it by itself.
	shownBy string
}

var flaws = []flaw{
	{"runs-unlocked-after-its-wait", promise.Exclusion, "wait-runs-out"},       // appstrate/appstrate#1417
	{"expires-in-a-second-command", promise.Lease, "acquire/request-2/dies"},   // redis/redis-py#554
	{"drops-fractions-of-a-second", promise.Lease, "fraction/under"},           // kent8192/reinhardt-web#736
	{"prolongs-when-refused", promise.Lease, ""},                               // jplana/python-etcd#228
	{"releases-whoever-holds", promise.Release, "stale-release/other-process"}, // the Redis manual's warning
	// mike-marcacci/node-redlock#296
	{"counts-from-its-first-try", promise.Renewal, "long-wait"},
	{"renews-after-a-failed-release", promise.Renewal, ""},                   // redisson/redisson#6144
	{"stops-renewing-on-an-error-reply", promise.Renewal, ""},                // redisson/redisson#3334
	{"repairs-a-released-lock", promise.Waiting, "giving-up/request-2/held"}, // oaeproject/Hilary#793
	{"never-gives-up", promise.Waiting, ""},                                  // samcook/RedLock.net#114
	// spring-projects/spring-integration#2660
	{"stays-locked-after-a-failed-release", promise.Recovery, "release/request-1/broken"},
	{"keeps-no-count", promise.Reentry, "reentry"},           // etcd's mutex
	{"lets-its-counter-expire", promise.Fence, "idle-spell"}, // Azure-Samples/cosmos-db-design-patterns#91

	{"doubles-its-lease", promise.Lease, ""},
	{"renews-whoever-holds", promise.Lease, "lost-hold/cut-off/successor-dies"},
	{"local-renews-whoever-holds", promise.Renewal, "lost-hold/successor-cannot-release"},
	{"runs-unlocked-after-six-seconds", promise.Exclusion, ""},
	{"forgets-its-neighbours-hold", promise.Release, "release/request-1/reply-overtaken-for-a-neighbour"},
	{"renews-nothing-after-giving-up", promise.Renewal, ""},
	{"polls-without-a-pause", promise.Waiting, ""},
	{"abandons-a-cancelled-grant", promise.Waiting, "cancel-at-once/request-1/reply-cancelled"},

	{"semaphore-counts-and-then-adds", promise.Exclusion, "acquire/request-2/overtaken"},
	{"semaphore-expires-as-a-whole", promise.Lease, ""},
	{"semaphore-releases-the-oldest", promise.Release, ""},
	{"rwlock-counts-and-then-adds", promise.Exclusion, ""},
	{"rwlock-expires-as-a-whole", promise.Lease, ""},
	{"rwlock-releases-the-oldest", promise.Release, "readers/second-leaves"},
	{"rwlock-admits-one-reader", promise.Waiting, ""},

	{"sleeps-for-everyone", promise.Waiting, "beside-waiters"},
	{"renews-its-count-to-one", promise.Reentry, "reentry/outlasting"},
	{"rwlock-drops-renewed-later-strangers", promise.Release, "readers/outlasting/first-leaves"},
	{"rwlock-drops-renewed-earlier-strangers", promise.Release, "readers/outlasting/second-leaves"},
	{"rwlock-drops-renewed-later-neighbours", promise.Release, "readers/outlasting/first-neighbour-leaves"},
	{"rwlock-drops-renewed-earlier-neighbours", promise.Release, "readers/outlasting/second-neighbour-leaves"},
	{"semaphore-drops-renewed-later-neighbours", promise.Release, "permits/outlasting/first-neighbour-leaves"},
}

const (
	// ARGV: owner, lease in ms, flaw.
	acquireScript = `
local holder = redis.call('hget', KEYS[1], 'owner')
if holder and holder ~= ARGV[1] then
  if ARGV[3] == 'prolongs-when-refused' then redis.call('pexpire', KEYS[1], ARGV[2]) end
  return 0
end
redis.call('hset', KEYS[1], 'owner', ARGV[1])
redis.call('hincrby', KEYS[1], 'count', 1)
if ARGV[3] ~= 'expires-in-a-second-command' then redis.call('pexpire', KEYS[1], ARGV[2]) end
if not holder then redis.call('incr', KEYS[2]) end
if ARGV[3] == 'lets-its-counter-expire' then redis.call('pexpire', KEYS[2], 2 * ARGV[2]) end
return tonumber(redis.call('get', KEYS[2]) or 1)`
	releaseScript = `
if redis.call('hget', KEYS[1], 'owner') ~= ARGV[1] and ARGV[3] ~= 'releases-whoever-holds' then return 0 end
if redis.call('hincrby', KEYS[1], 'count', -1) <= 0 or ARGV[3] == 'keeps-no-count' then redis.call('del', KEYS[1]) end
return 1`
	renewScript = `
if ARGV[3] == 'renews-its-count-to-one' and redis.call('hget', KEYS[1], 'owner') == ARGV[1] then
  redis.call('hset', KEYS[1], 'count', 1)
end
return (redis.call('hget', KEYS[1], 'owner') == ARGV[1] or ARGV[3] == 'renews-whoever-holds')
  and redis.call('pexpire', KEYS[1], ARGV[2]) or 0`
	repairScript = `
if redis.call('pttl', KEYS[1]) < 0 then
  redis.call('hset', KEYS[1], 'owner', 'nobody')
  redis.call('pexpire', KEYS[1], ARGV[2])
end
return 0`
)

// A testLock is reentrant, fenced and renewed, and claims none of it.
type testLock struct {
	flaw   string
	client redis.UniversalClient
	env    strategies.Env
	// stuck has the keys that a flaw has spoilt in this process, and latest each key's last owner in it.
	stuck, latest sync.Map
	// loop stands for an event loop, which every request needs.
	loop sync.Mutex
}

func lockWith(flaw string) strategies.Strategy {
	kind, rest, _ := strings.Cut(flaw, "-")
	switch kind {
	case "semaphore", "rwlock":
		return sharedLockWith(kind, rest)
	case "local":
		return behindLocalMutex(flaw, lockWith(rest))
	}
	return strategies.Strategy{
		Name:  flaw,
		Needs: strategies.Redis,
		Open: func(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
			client, err := redisconn.Open(ctx, redisconn.ForLock(env, 0))
			switch flaw {
			case "drops-fractions-of-a-second":
				env.TTL = max(time.Millisecond, env.TTL.Truncate(time.Second))
			case "doubles-its-lease":
				env.TTL *= 2
			case "polls-without-a-pause":
				env.Retry = strategies.Retry{}
			}
			return &testLock{flaw: flaw, client: client, env: env}, err
		},
	}
}

func (l *testLock) run(script string, req strategies.Request) (int64, error) {
	l.block(0)
	return l.client.Eval(context.Background(), script, []string{req.Key, req.Key + ":fence"}, req.Owner,
		l.env.TTL.Milliseconds(), l.flaw).Int64()
}

func (l *testLock) block(length time.Duration) {
	l.loop.Lock()
	defer l.loop.Unlock()
	time.Sleep(length)
}

func (l *testLock) Acquire(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
	began := time.Now()
	if l.flaw == "never-gives-up" && req.Wait > 100*time.Millisecond {
		req.Wait = time.Hour
	}
	var fence int64
	err := l.env.Retry.Poll(ctx, req, func() (granted bool, err error) {
		if _, stuck := l.stuck.Load(req.Key); stuck && l.flaw == "stays-locked-after-a-failed-release" {
			return false, nil
		}
		fence, err = l.run(acquireScript, req)
		if fence == 0 && req.Wait > 0 && l.flaw == "sleeps-for-everyone" {
			l.block(80 * time.Millisecond)
		}
		if fence == 0 && err == nil && l.flaw == "repairs-a-released-lock" {
			_, err = l.run(repairScript, req)
		}
		if fence > 0 && l.flaw == "expires-in-a-second-command" {
			_, err = l.run(renewScript, req)
		}
		return fence > 0 || l.flaw == "runs-unlocked-after-six-seconds" && time.Since(began) > 6*time.Second, err
	})
	if _, reply := errors.AsType[redis.Error](err); reply && l.flaw == "hangs-after-an-error" {
		select {}
	}
	if l.flaw == "abandons-a-cancelled-grant" && ctx.Err() != nil {
		return strategies.Hold{}, ctx.Err()
	}
	if errors.Is(err, strategies.ErrNotAcquired) && req.Wait > 0 && l.flaw == "runs-unlocked-after-its-wait" {
		return strategies.Hold{Release: func(context.Context) error { return nil }}, nil
	} else if err != nil {
		return strategies.Hold{}, err
	}
	held, stop := context.WithCancel(context.Background())
	_, stuck := l.stuck.Load(req.Key)
	if stuck || l.flaw == "counts-from-its-first-try" && time.Since(began) > l.env.TTL {
		stop()
	}
	l.latest.Store(req.Key, req.Owner)
	go l.renew(held, req)
	return strategies.Hold{Fence: fence, Fenced: true, Release: func(context.Context) error {
		if _, known := l.latest.Load(req.Key); !known {
			stop()
			return strategies.ErrNotHeld
		}
		released, err := l.run(releaseScript, req)
		if l.flaw == "forgets-its-neighbours-hold" && released == 1 &&
			l.client.HGet(context.Background(), req.Key, "owner").Val() != req.Owner {
			l.latest.Delete(req.Key)
		}
		if err == nil || l.flaw != "renews-after-a-failed-release" {
			stop()
		}
		if err != nil && l.flaw == "stays-locked-after-a-failed-release" {
			l.stuck.Store(req.Key, true)
		}
		if err == nil && released == 0 {
			return strategies.ErrNotHeld
		}
		return err
	}}, nil
}

func (l *testLock) renew(held context.Context, req strategies.Request) {
	ticks := time.Tick(l.env.TTL / 4)
	failures := 0
	for {
		select {
		case <-held.Done():
			return
		case <-ticks:
		}
		renewed, err := l.run(renewScript, req)
		_, reply := errors.AsType[redis.Error](err)
		if reply {
			failures++
		}
		if failures == 3 && l.flaw == "renews-nothing-after-giving-up" {
			l.stuck.Store(req.Key, true) // only a release clears this
			context.AfterFunc(held, func() { l.stuck.Delete(req.Key) })
			return
		}
		if reply && l.flaw == "stops-renewing-on-an-error-reply" || err == nil && renewed == 0 {
			return
		}
	}
}
