package check

import (
	"context"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/strategies"
)

// The holders are the fields of a hash. Each has the end of its lease, which is negative for a reader.
// ARGV: what to do, owner, lease in ms, flaw, capacity, 1 for a reader.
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
if verb == 'release' then
  if redis.call('hexists', KEYS[1], owner) == 0 then return 0 end
  return redis.call('hdel', KEYS[1], flaw == 'releases-the-oldest' and oldest or owner)
end
local room = count < tonumber(ARGV[5]) or reads and writers == 0 and flaw ~= 'admits-one-reader'
if verb ~= 'add' and not room then return 0 end
if verb ~= 'count' then
  redis.call('hset', KEYS[1], owner, (now + ARGV[3]) * (reads and -1 or 1))
  redis.call('pexpire', KEYS[1], ARGV[3])
end
return 1`

// sharedLockWith is a semaphore or a read-write lock that is sound but for one flaw.
func sharedLockWith(kind, flaw string) strategies.Strategy {
	lock, capacity := strategies.Strategy{Name: kind + "-" + flaw, Needs: strategies.Redis, Shared: kind == "rwlock"}, 1
	if !lock.Shared {
		capacity = 4
		lock.Permits = func(strategies.Env) int { return capacity }
	}
	lock.Open = func(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
		client, err := redisconn.Open(ctx, redisconn.ForLock(env, 0))
		return strategies.LockerFunc(func(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
			run := func(verb string) (bool, error) {
				return client.Eval(context.Background(), sharedScript, []string{req.Key}, verb, req.Owner, env.TTL.Milliseconds(), flaw, capacity, req.Shared).Bool()
			}
			release := func(context.Context) error {
				if held, err := run("release"); held || err != nil {
					return err
				}
				return strategies.ErrNotHeld
			}
			return strategies.Hold{Release: release}, env.Retry.Poll(ctx, req, func() (bool, error) {
				if flaw != "counts-and-then-adds" {
					return run("acquire")
				} else if room, err := run("count"); !room {
					return false, err
				}
				return run("add")
			})
		}), err
	}
	return lock
}
