-- KEYS: the lock and, if waiters listen, their channel. ARGV: owner, lease in ms.
-- Returns 1 if the lock was the owner's.
if redis.call('hexists', KEYS[1], ARGV[1]) == 0 then
  return 0
end
if redis.call('hincrby', KEYS[1], ARGV[1], -1) > 0 then
  redis.call('pexpire', KEYS[1], ARGV[2])
  return 1
end
redis.call('del', KEYS[1])
if KEYS[2] then
  redis.call('publish', KEYS[2], '0')
end
return 1
