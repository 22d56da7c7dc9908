-- The start of both scripts of semaphore and rwlock. Holders and waiters stand in one queue,
-- in order of arrival, and whoever is far enough in front may hold the lock.
local queue = KEYS[1]   -- sorted set: owner -> ticket
local writers = KEYS[2] -- the same, without the readers. A semaphore's owners are all here
local leases = KEYS[3]  -- sorted set: owner -> the end of its lease, in ms
local calls = KEYS[4]   -- hash: owner -> the call of Acquire that made its entry
local owner, call, permits = ARGV[1], ARGV[2], tonumber(ARGV[3])

local function remove(member)
  redis.call('zrem', queue, member)
  redis.call('zrem', writers, member)
  redis.call('zrem', leases, member)
  redis.call('hdel', calls, member)
end

-- score_at is the score at a rank, or nil if the set is empty.
local function score_at(set, rank)
  return tonumber(redis.call('zrange', set, rank, rank, 'withscores')[2])
end

local time = redis.call('time')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
for _, expired in ipairs(redis.call('zrangebyscore', leases, 0, now - 1)) do
  remove(expired)
end
