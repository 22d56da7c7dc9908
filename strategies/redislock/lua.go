package redislock

import (
	"context"
	_ "embed" // for the script

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/strategies"
)

var (
	//go:embed lua_release.lua
	luaReleaseSource string
	luaRelease       = redis.NewScript(luaReleaseSource)
)

// Lua is SET NX PX, released by a script that compares and deletes.
func Lua() strategies.Strategy {
	return strategies.Strategy{
		Name:    "lua",
		Summary: "acquires with SET NX PX, and releases with a script that checks the owner",
		Explanation: strategies.Explanation{
			Mechanism: "This is the single-server lock of the Redis manual. The key holds its owner's name and " +
				"expires after --ttl. The other buyers try again after a pause (--retry). A script compares and " +
				"deletes in one step, so nobody can release another owner's lock.",
			Commands: []string{setNXStep, luaReleaseStep},
			Breaks:   outlivedLease + " A holder cannot enter its own lock (nested). " + lostWithTheServer,
			Instead: "Use reentrant for nested calls, watchdog for slow work, and fenced if a holder whose lease has " +
				"expired must do no harm. If the whole purchase fits in one script, use atomic.",
			Show: "lockbench faults --strategy lua --fault slow --trace",
		},
		Needs: strategies.Redis,
		Polls: true,
		Open:  polling(setNXReleasedBy(compareAndDelete), luaRelease),
	}
}

const luaReleaseStep = "release: EVALSHA of: if GET key is owner, DEL key"

func compareAndDelete(ctx context.Context, s session, req strategies.Request) (bool, error) {
	return luaRelease.Run(ctx, s.client, []string{req.Key}, req.Owner).Bool()
}
