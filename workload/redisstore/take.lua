-- KEYS: stock, orders. ARGV: person or '', ['unchecked' or ''], [lane, id].
-- Returns 0 for sold, 1 for sold out, 2 if the person has an order.
if ARGV[1] ~= '' and ARGV[2] ~= 'unchecked' and redis.call('HEXISTS', KEYS[2], ARGV[1]) == 1 then
  return 2
end
local stock = redis.call('GET', KEYS[1])
if not stock then
  return redis.error_reply('UNWRITTEN the stock key is gone')
end
if tonumber(stock) <= 0 then
  return 1
end
-- As in write.lua, an error leaves nothing written.
redis.call('HINCRBY', KEYS[2], 'all', '1')
local reply = redis.pcall('DECR', KEYS[1])
if ARGV[3] and type(reply) == 'number' then
  reply = redis.pcall('HSET', KEYS[2], ARGV[3], ARGV[4])
end
if type(reply) == 'table' then
  redis.pcall('SET', KEYS[1], stock)
  redis.call('HINCRBY', KEYS[2], 'all', '-1')
  return redis.error_reply('UNWRITTEN ' .. reply.err)
end
if ARGV[1] ~= '' then
  redis.call('HINCRBY', KEYS[2], ARGV[1], '1')
end
return 0
