-- KEYS: the lock. ARGV: owner. Returns 1 if the lock was the owner's.
if redis.call('get', KEYS[1]) == ARGV[1] then
  return redis.call('del', KEYS[1])
end
return 0
