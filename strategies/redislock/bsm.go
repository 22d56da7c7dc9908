package redislock

import (
	"context"
	"errors"
	"time"

	bsm "github.com/bsm/redislock"

	"github.com/lockbench/lockbench/strategies"
)

// BSM is the library github.com/bsm/redislock.
func BSM() strategies.Strategy {
	return strategies.Strategy{
		Name:    "redislock",
		Summary: "the library bsm/redislock, with a new token for each acquire",
		Explanation: strategies.Explanation{
			Mechanism: "The Go library bsm/redislock works like lua, but it uses a random token as the owner, and a " +
				"script for the acquire too. Each call of Obtain tries once here, and buyers pause by --retry in " +
				"between. The library's own retry loop is not used, because it has no jitter and stops after one " +
				"lease unless it is given a deadline.",
			Commands: []string{
				"acquire: EVALSHA of: MSETNX key token and PEXPIRE key ttl; if taken, GETRANGE to compare tokens; " +
					"until it is granted",
				"release: EVALSHA of: if MGET key is token, DEL key",
			},
			Breaks: outlivedLease + " With a fresh token, a holder cannot enter its own lock (nested). " +
				lostWithTheServer,
			Instead: "Use watchdog for slow work, and fenced if a holder whose lease has expired must do no harm.",
			Show:    "lockbench faults --strategy redislock --fault slow --trace",
		},
		Needs: strategies.Redis,
		Polls: true,
		Open:  rehearsed(polling(tryBSM)),
	}
}

func tryBSM(ctx context.Context, s session, req strategies.Request) (strategies.Hold, error) {
	// Given no deadline, the library would abandon the command after one lease.
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	lock, err := bsm.Obtain(ctx, s.client, req.Key, s.Lease(), nil)
	if errors.Is(err, bsm.ErrNotObtained) {
		return strategies.Hold{}, nil
	}
	if err != nil {
		return strategies.Hold{}, err
	}
	return holdUntil(func(ctx context.Context) (bool, error) {
		err := lock.Release(ctx)
		if errors.Is(err, bsm.ErrLockNotHeld) {
			return false, nil
		}
		return true, err
	}), nil
}
