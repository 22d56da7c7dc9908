-- KEYS: the lock, a hash of owner to count. ARGV: owner, lease in ms.
-- Returns nil if granted, or else the ms that the holder's lease has left.
local mine = redis.call('hexists', KEYS[1], ARGV[1]) == 1
if not mine and redis.call('exists', KEYS[1]) == 1 then
  return redis.call('pttl', KEYS[1])
end
redis.call('hincrby', KEYS[1], ARGV[1], 1)
redis.call('pexpire', KEYS[1], ARGV[2])
return false
