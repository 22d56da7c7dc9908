package redislock

import (
	"context"
	_ "embed" // for the script

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/strategies"
)

var (
	//go:embed fenced_acquire.lua
	fencedAcquireSource string
	fencedAcquire       = redis.NewScript(fencedAcquireSource)
)

// Fenced is [Lua] with a token that rises with every holder.
func Fenced() strategies.Strategy {
	return strategies.Strategy{
		Name:    "fenced",
		Summary: "the lua lock with a fencing token, which the store checks",
		Explanation: strategies.Explanation{
			Mechanism: "The script that grants the lock also increments a counter, and the holder sends that number, " +
				"its fencing token, to the store. The store accepts a read only with a token above the highest so " +
				"far, and records it. It accepts a write only with that same token. So a holder that has lost the " +
				"lock is refused, even if it believes that its lease still runs.",
			Commands: []string{
				"acquire: EVALSHA of: if SET key owner NX PX ttl, INCR {key}:fence; until it answers a token",
				luaReleaseStep,
			},
			Breaks: "Two buyers can still hold the lock at once (slow, pause, partition, failover, restart). The " +
				"data stays right, and one purchase fails. Any store that does not check the token is unprotected. " +
				"If Redis loses the counter it issues old tokens again, and the store refuses them until the counter " +
				"has caught up. A holder cannot enter its own lock (nested).",
			Instead: "Use handoff if you also need renewal, re-entry and a queue. A store that can check a token can " +
				"often do the whole purchase in one step, as atomic does.",
			Show: "lockbench faults --strategy lua,fenced --fault pause --trace",
		},
		Needs:  strategies.Redis,
		Polls:  true,
		Fenced: true,
		Open:   polling(tryFenced, fencedAcquire, luaRelease),
	}
}

func tryFenced(ctx context.Context, s session, req strategies.Request) (strategies.Hold, error) {
	keys := []string{req.Key, tagged(req.Key) + ":fence"}
	token, err := fencedAcquire.Run(ctx, s.client, keys, req.Owner, s.Lease().Milliseconds()).Int64()
	if err != nil {
		return strategies.Hold{}, unlessNil(err)
	}
	hold := s.hold(req, compareAndDelete)
	hold.Fence, hold.Fenced = token, true
	return hold, nil
}
