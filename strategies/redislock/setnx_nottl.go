package redislock

import (
	"context"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

// SetNXNoTTL is SETNX without an expiry, released by DEL.
func SetNXNoTTL() strategies.Strategy {
	return strategies.Strategy{
		Name:    "setnx-nottl",
		Summary: "acquires with SETNX and no expiry, and releases with DEL",
		Explanation: strategies.Explanation{
			Mechanism: "The buyer who creates the key holds the lock, and deletes the key to release it. The other " +
				"buyers try again after a pause (--retry). The key never expires, so a holder keeps the lock however " +
				"slow it is.",
			Commands: []string{"acquire: SETNX key owner, until it answers 1", "release: DEL key"},
			Breaks: "If a holder dies (crash), or never hears that it got the lock (lost-reply), the key stays for " +
				"ever and nobody buys again. A holder cannot enter its own lock (nested). " +
				lostWithTheServer,
			Instead: "Use setnx, which adds an expiry, so that a dead holder's lock frees itself.",
			Show:    "lockbench faults --strategy setnx-nottl --fault crash --trace",
		},
		Needs: strategies.Redis,
		Polls: true,
		Open: func(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
			s, err := connect(ctx, env)
			return leaseless{poller{s, trySetNXNoTTL}}, err
		},
	}
}

const lostWithTheServer = "If Redis loses the key (failover, restart), a second buyer acquires the lock while the " +
	"first still works."

type leaseless struct{ poller }

func (leaseless) Lease() time.Duration { return 0 }

func trySetNXNoTTL(ctx context.Context, s session, req strategies.Request) (strategies.Hold, error) {
	// The SetNX helper of go-redis would send SET NX.
	if won, err := s.client.Do(ctx, "setnx", req.Key, req.Owner).Bool(); !won {
		return strategies.Hold{}, err
	}
	return s.hold(req, deleteBlindly), nil
}
