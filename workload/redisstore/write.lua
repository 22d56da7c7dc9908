-- KEYS: stock, orders, fence. ARGV: person or '', fence or '', the new stock, [lane, id].
-- Returns 1, or 0 for a stale fence. It checks nothing else.
local stock = redis.call('GET', KEYS[1])
if not stock then
  return redis.error_reply('UNWRITTEN the stock key is gone')
end
if ARGV[2] ~= '' and redis.call('GET', KEYS[3]) ~= ARGV[2] then
  return 0
end
-- Redis rolls no script back, so one whose later command is refused undoes itself.
redis.call('HINCRBY', KEYS[2], 'all', '1')
local reply = redis.pcall('SET', KEYS[1], ARGV[3])
if ARGV[4] and not reply.err then
  reply = redis.pcall('HSET', KEYS[2], ARGV[4], ARGV[5])
end
if type(reply) == 'table' and reply.err then
  redis.pcall('SET', KEYS[1], stock)
  redis.call('HINCRBY', KEYS[2], 'all', '-1')
  return redis.error_reply('UNWRITTEN ' .. reply.err)
end
if ARGV[1] ~= '' then
  redis.call('HINCRBY', KEYS[2], ARGV[1], '1')
end
return 1
