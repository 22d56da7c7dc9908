package redislock

import (
	"context"
	_ "embed" // for the script
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/strategies"
)

var (
	//go:embed lua_release.lua
	luaReleaseSource string
	luaRelease       = redis.NewScript(luaReleaseSource)

	//go:embed fenced_acquire.lua
	fencedAcquireSource string
	fencedAcquire       = redis.NewScript(fencedAcquireSource)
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
	return s.client.Do(ctx, "del", req.Key).Bool()
}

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
	owner, err := s.client.Get(ctx, req.Key).Result()
	if err != nil || owner != req.Owner {
		return false, unlessNil(err)
	}
	return deleteBlindly(ctx, s, req)
}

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
	token, err := s.run(ctx, fencedAcquire, req.Owner, req.Key, tagged(req.Key)+":fence").Int64()
	if err != nil {
		return strategies.Hold{}, unlessNil(err)
	}
	hold := s.hold(req, compareAndDelete)
	hold.Fence, hold.Fenced = token, true
	return hold, nil
}
