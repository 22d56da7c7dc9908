package redislock

import (
	"context"

	"github.com/lockbench/lockbench/strategies"
)

// SetNX is SET NX PX, released by a DEL that does not ask whose lock it is.
func SetNX() strategies.Strategy {
	return strategies.Strategy{
		Name:    "setnx",
		Summary: "acquires with SET NX PX, and releases with a DEL that does not check the owner",
		Explanation: strategies.Explanation{
			Mechanism: "One command creates the key together with its expiry (--ttl), so a dead holder's lock frees " +
				"itself. The other buyers try again after a pause (--retry). The release deletes the key without " +
				"checking who holds it.",
			Commands: []string{setNXStep, "release: DEL key"},
			Breaks: "A holder whose lease has run out deletes the next holder's lock, and a third buyer comes in " +
				"(late-release). " +
				outlivedLease + " " + lostWithTheServer,
			Instead: "Use lua, which deletes the key only if it still belongs to the caller. get-then-del shows why " +
				"that takes a script.",
			Show: "lockbench faults --strategy setnx --fault late-release --trace",
		},
		Needs: strategies.Redis,
		Polls: true,
		Open:  polling(setNXReleasedBy(deleteBlindly)),
	}
}

const (
	setNXStep     = "acquire: SET key owner NX PX ttl, until it answers OK"
	outlivedLease = "A holder that outlasts its lease (slow, pause, partition) still writes, after the next buyer " +
		"has acquired the lock."
)

// A releaseFunc gives up req's lock, and says whether it was still held.
type releaseFunc func(ctx context.Context, s session, req strategies.Request) (bool, error)

func setNXReleasedBy(release releaseFunc) tryFunc {
	return func(ctx context.Context, s session, req strategies.Request) (strategies.Hold, error) {
		if err := s.client.Do(ctx, "set", req.Key, req.Owner, "nx", "px", s.Lease().Milliseconds()).Err(); err != nil {
			return strategies.Hold{}, unlessNil(err)
		}
		return s.hold(req, release), nil
	}
}

func (s session) hold(req strategies.Request, release releaseFunc) strategies.Hold {
	return holdUntil(func(ctx context.Context) (bool, error) { return release(ctx, s, req) })
}

func deleteBlindly(ctx context.Context, s session, req strategies.Request) (bool, error) {
	deleted, err := s.client.Del(ctx, req.Key).Result()
	return deleted == 1, err
}
