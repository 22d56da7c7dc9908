-- Ends a hold or a wait, and wakes the owners whom that admits.
-- ARGV from 4: the start of the name of each waiter's channel. Returns 1 if the entry was still there.
if redis.call('hget', calls, owner) ~= call then
  return 0
end
local rank = redis.call('zrank', queue, owner)
local ticket = tonumber(redis.call('zscore', queue, owner))
local was_first_writer = ticket == score_at(writers, 0)
remove(owner)

local next_in = redis.call('zrange', queue, permits - 1, permits - 1)[1]
if rank < permits and next_in and redis.call('zscore', writers, next_in) then
  redis.call('publish', ARGV[4] .. next_in, '0')
end
if was_first_writer then
  local next_writer = score_at(writers, 0)
  for _, reader in ipairs(redis.call('zrangebyscore', queue, ticket, next_writer and next_writer - 1 or '+inf')) do
    redis.call('publish', ARGV[4] .. reader, '0')
  end
end
return 1
