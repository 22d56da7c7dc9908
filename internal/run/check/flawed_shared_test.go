package check

import (
	"context"
	"os"
	"strings"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/strategies"
)

// The holders are the fields of a hash. Each has the end of its lease, which is negative for a reader.
// A second hash has the time of each grant, and a third its process.
// ARGV: what to do, owner, lease in ms, flaw, capacity, 1 for a reader, process.
const sharedScript = `
local verb, owner, flaw, reads = ARGV[1], ARGV[2], ARGV[4], ARGV[6] == '1'
local time = redis.call('time')
local now = time[1] * 1000 + time[2] / 1000
local fields, count, writers, oldest, soonest = redis.call('hgetall', KEYS[1]), 0, 0, nil, math.huge
for i = 1, #fields, 2 do
  local ends = math.abs(fields[i + 1])
  if ends <= now and flaw ~= 'expires-as-a-whole' then
    redis.call('hdel', KEYS[1], fields[i])
  else
    count = count + 1
    if tonumber(fields[i + 1]) > 0 then writers = writers + 1 end
    if ends < soonest then oldest, soonest = fields[i], ends end
  end
end
local function granted(holder) return tonumber(redis.call('hget', KEYS[2], holder)) end
if verb == 'release' or verb == 'renew' then
  if redis.call('hexists', KEYS[1], owner) == 0 then return 0 end
end
if verb == 'release' then
  for _, other in ipairs(redis.call('hkeys', KEYS[1])) do
    local order = granted(other) > granted(owner) and 'later' or 'earlier'
    local place = redis.call('hget', KEYS[3], other) == ARGV[7] and 'neighbours' or 'strangers'
    local renewed = now - math.max(granted(other), granted(owner)) > tonumber(ARGV[3])
    if other ~= owner and renewed and flaw == 'drops-renewed-' .. order .. '-' .. place then
      redis.call('hdel', KEYS[1], other)
    end
  end
  return redis.call('hdel', KEYS[1], flaw == 'releases-the-oldest' and oldest or owner)
end
local room = count < tonumber(ARGV[5]) or reads and writers == 0 and flaw ~= 'admits-one-reader'
if verb ~= 'add' and verb ~= 'renew' and not room then return 0 end
if verb ~= 'renew' then
  redis.call('hset', KEYS[2], owner, now)
  redis.call('hset', KEYS[3], owner, ARGV[7])
end
if verb ~= 'count' then
  redis.call('hset', KEYS[1], owner, (now + ARGV[3]) * (reads and -1 or 1))
  redis.call('pexpire', KEYS[1], ARGV[3])
end
return 1`

// sharedLockWith is a semaphore or a read-write lock that is sound but for one flaw.
func sharedLockWith(kind, flaw string) strategies.Strategy {
	lock := strategies.Strategy{Name: kind + "-" + flaw, Needs: strategies.Redis, Shared: kind == "rwlock"}
	lock.Renewed = strings.Contains(flaw, "renewed")
	capacity := 1
	if !lock.Shared {
		capacity = 4
		lock.Permits = func(strategies.Env) int { return capacity }
	}
	lock.Open = func(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
		client, err := redisconn.Open(ctx, redisconn.ForLock(env, 0))
		return strategies.LockerFunc(func(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
			run := func(verb string) (bool, error) {
				keys := []string{req.Key, req.Key + ":granted", req.Key + ":process"}
				return client.Eval(context.Background(), sharedScript, keys,
					verb, req.Owner, env.TTL.Milliseconds(), flaw, capacity, req.Shared, os.Getpid()).Bool()
			}
			err := env.Retry.Poll(ctx, req, func() (bool, error) {
				if flaw != "counts-and-then-adds" {
					return run("acquire")
				}
				if room, err := run("count"); !room {
					return false, err
				}
				return run("add")
			})
			held, stop := context.WithCancel(context.Background())
			go func(renews bool) {
				for renews && clock.Sleep(held, env.TTL/4) == nil {
					renewed, err := run("renew")
					renews = renewed || err != nil
				}
			}(lock.Renewed && err == nil)
			return strategies.Hold{Release: func(context.Context) error {
				stop()
				if held, err := run("release"); held || err != nil {
					return err
				}
				return strategies.ErrNotHeld
			}}, err
		}), err
	}
	return lock
}
