package redislock

import (
	"context"

	"github.com/lockbench/lockbench/strategies"
)

// GetThenDel is [SetNX] with an owner check that is not atomic.
func GetThenDel() strategies.Strategy {
	return strategies.Strategy{
		Name:    "get-then-del",
		Summary: "acquires with SET NX PX, and releases in two steps: a GET to check the owner, then a DEL",
		Explanation: strategies.Explanation{
			Mechanism: "This lock is acquired like setnx. The release first reads the key, and deletes it only if it " +
				"still names the caller. The check and the delete are two separate commands.",
			Commands: []string{setNXStep, "release: GET key", "release: DEL key, if GET answered owner"},
			Breaks: "The lease can run out between GET and DEL, and then the DEL removes the next holder's lock " +
				"(split-release). " +
				outlivedLease + " " + lostWithTheServer,
			Instead: "Use lua, which compares and deletes in one step.",
			Show:    "lockbench faults --strategy get-then-del --fault split-release --trace",
		},
		Needs: strategies.Redis,
		Polls: true,
		Open:  polling(setNXReleasedBy(getThenDelete)),
	}
}

func getThenDelete(ctx context.Context, s session, req strategies.Request) (bool, error) {
	if owner, err := s.client.Get(ctx, req.Key).Result(); err != nil || owner != req.Owner {
		return false, unlessNil(err)
	}
	return deleteBlindly(ctx, s, req)
}
