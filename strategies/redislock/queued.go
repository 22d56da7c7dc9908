package redislock

import (
	"context"
	"crypto/rand"
	_ "embed" // for the scripts
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/strategies"
)

var (
	//go:embed queued_common.lua
	queuedCommonSource string

	//go:embed queued_acquire.lua
	queuedAcquireSource string
	queuedAcquire       = redis.NewScript(queuedCommonSource + queuedAcquireSource)

	//go:embed queued_release.lua
	queuedReleaseSource string
	queuedRelease       = redis.NewScript(queuedCommonSource + queuedReleaseSource)
)

// Semaphore admits Env.Permits owners at once, in order of arrival.
func Semaphore() strategies.Strategy {
	return strategies.Strategy{
		Name: "semaphore",
		Summary: "admits --permits buyers at once, each with a lease; the store's conditional decrement guards the " +
			"stock",
		Explanation: strategies.Explanation{
			Mechanism: "A semaphore limits how many buyers work at once, for example to protect a database. Owners " +
				"join a queue in Redis, and the first --permits of them hold a permit. Each permit has its own lease " +
				"of --ttl. Because holders work side by side, the semaphore cannot guard the stock: the store takes " +
				"a unit only if one is left. " + keptPlaces,
			Commands: queuedSteps("it is among the first --permits"),
			Breaks: "A holder that outlasts its lease (slow, pause, partition) is still working when its permit goes " +
				"to another buyer, so more than --permits work at once. The same happens when Redis loses the queue " +
				"(failover, restart). The stock stays right. A holder cannot take a second permit (nested). Two " +
				"clicks of one person can hold permits together, and both can buy.",
			Instead: "Use per-buyer or atomic if each person may buy only once. Use atomic if nothing but the stock " +
				"needs protection.",
			Show: "lockbench --strategy semaphore --permits 1,4,16 --hold 10ms --duration 3s",
		},
		Needs:       strategies.Redis,
		Permits:     permits,
		Connections: poolAndSubscription,
		Open:        listen(queue{}.acquire, queuedAcquire, queuedRelease),
	}
}

// RWLock admits any number of readers or one writer, in order of arrival.
func RWLock() strategies.Strategy {
	return strategies.Strategy{
		Name:    "rwlock",
		Summary: "a read-write lock: --readers share it, and a buyer holds it alone",
		Explanation: strategies.Explanation{
			Mechanism: "Readers and writers join one queue in Redis. A writer holds the lock when it is first in the " +
				"queue, and a reader when no writer is ahead of it. A reader who arrives after a waiting writer " +
				"therefore waits too, so neither side can starve the other. Each hold has its own lease of --ttl. " +
				"Buyers are the writers, and --readers sets the share of attempts that only read the stock. " +
				keptPlaces,
			Commands: queuedSteps("it is first, or is a reader with no writer ahead"),
			Breaks:   outlivedLease + " A holder cannot enter its own lock (nested). " + lostWithTheServer,
			Instead: "With few readers, a mutex such as pubsub is as fast and sends fewer commands. A reader who " +
				"needs only one value can read it with no lock at all.",
			Show: "lockbench --strategy watchdog,rwlock --readers 90% --hold 10ms --duration 5s",
		},
		Needs:       strategies.Redis,
		Shared:      true,
		Connections: poolAndSubscription,
		Open:        listen(queue{readWrite: true}.acquire, queuedAcquire, queuedRelease),
	}
}

const keptPlaces = "A waiter sleeps until a release wakes it, and asks again every third of --ttl to keep its place, " +
	"so a dead waiter's place is gone within one lease."

func queuedSteps(grantedIf string) []string {
	return []string{
		"acquire: EVALSHA of: drop expired entries, add the owner to the queue, and grant if " + grantedIf,
		"if refused: SUBSCRIBE to a channel of the owner's own",
		"wait: acquire again once subscribed, after a message, when a lease ends, and every ttl/3; then UNSUBSCRIBE",
		"release, or give up: EVALSHA of: remove the owner, and PUBLISH to each waiter whom that admits",
	}
}

func permits(env strategies.Env) int { return max(1, env.Permits) }

// A queue is a lock whose holders and waiters stand in line on the server: a semaphore, or a read-write lock.
type queue struct{ readWrite bool }

func (q queue) acquire(ctx context.Context, l *listening, req strategies.Request) (strategies.Hold, error) {
	atOnce := permits(l.env)
	if q.readWrite {
		atOnce = 1 // of the writers
	}
	// The call's own name keeps its requests, however late, from touching another hold of the same owner.
	call := rand.Text()
	base := tagged(req.Key)
	keys := []string{base + ":queue", base + ":writers", base + ":leases", base + ":calls"}
	channels := base + ":turn:"

	// mayBeQueued is false only while the server surely has no entry for this call.
	mayBeQueued := false
	// A waiter takes a place only once it can be woken, or it would hold up those behind it.
	err := l.await(ctx, req, channels+req.Owner, func(ctx context.Context, waits bool) (bool, time.Duration, error) {
		ms, err := queuedAcquire.Run(ctx, l.client, keys,
			req.Owner, call, atOnce, l.Lease().Milliseconds(), q.readWrite && req.Shared, waits).Int64()
		mayBeQueued = waits || err != nil
		return errors.Is(err, redis.Nil), min(time.Duration(ms)*time.Millisecond, l.Lease()/3), unlessNil(err)
	})
	hold := holdUntil(func(ctx context.Context) (bool, error) {
		return queuedRelease.Run(ctx, l.client, keys, req.Owner, call, atOnce, channels).Bool()
	})
	if err == nil {
		return hold, nil
	}
	if mayBeQueued {
		_ = hold.Release(ctx) // if this fails, the entry expires within a lease
	}
	return strategies.Hold{}, err
}
