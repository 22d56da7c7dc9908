-- KEYS: a hash of each item's stock and each person's order, the stream. ARGV: item, person or 0, id.
-- Returns 0 for admitted, 1 for sold out, 2 if the person has an order.
local person = ARGV[1] .. ':' .. ARGV[2]
local stock, hasOrder = unpack(redis.call('HMGET', KEYS[1], ARGV[1], person))
if not stock or redis.call('EXISTS', KEYS[2]) == 0 then
  return redis.error_reply('UNWRITTEN the stock or the stream is gone')
end
if hasOrder then
  return 2
end
if tonumber(stock) <= 0 then
  return 1
end
redis.call('HINCRBY', KEYS[1], ARGV[1], '-1')
local entry = redis.pcall('XADD', KEYS[2], '*', 'order', person .. ':' .. ARGV[3])
if type(entry) == 'table' then
  redis.call('HINCRBY', KEYS[1], ARGV[1], '1')
  return redis.error_reply('UNWRITTEN ' .. entry.err)
end
if ARGV[2] ~= '0' then
  redis.call('HINCRBY', KEYS[1], person, '1')
end
return 0
