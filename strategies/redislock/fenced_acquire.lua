-- KEYS: the lock, its counter. ARGV: owner, lease in ms.
-- Returns the new holder's token, or nil if the lock is taken.
if redis.call('set', KEYS[1], ARGV[1], 'nx', 'px', ARGV[2]) then
  return redis.call('incr', KEYS[2])
end
return false
