-- ARGV from 4: lease in ms, 1 for a reader, 1 to keep a place if refused.
-- Returns nil if granted, or else the ms until the next lease ends.
local lease, reader, waits = tonumber(ARGV[4]), ARGV[5] == '1', ARGV[6] == '1'

local entered_by = redis.call('hget', calls, owner)
if not entered_by then
  local ticket = (score_at(queue, -1) or 0) + 1
  redis.call('zadd', queue, ticket, owner)
  if not reader then
    redis.call('zadd', writers, ticket, owner)
  end
  redis.call('hset', calls, owner, call)
elseif entered_by ~= call then
  return score_at(leases, 0) - now -- the owner holds the lock already, and cannot enter twice
end

-- This is a holder's lease if granted, and otherwise the time for which the place is kept.
redis.call('zadd', leases, string.format('%d', now + lease), owner)
if reader then
  if tonumber(redis.call('zscore', queue, owner)) < (score_at(writers, 0) or math.huge) then
    return false
  end
elseif redis.call('zrank', queue, owner) < permits then
  return false
end
if not waits then
  remove(owner)
end
return score_at(leases, 0) - now
