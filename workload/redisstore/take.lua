-- KEYS: stock, orders. ARGV: person or ''.
-- Returns 0 for sold, 1 for sold out, 2 if the person has an order.
if ARGV[1] ~= '' and redis.call('HEXISTS', KEYS[2], ARGV[1]) == 1 then
  return 2
end
local stock = redis.call('GET', KEYS[1])
if not stock then
  return redis.error_reply('the stock key is gone')
end
if tonumber(stock) <= 0 then
  return 1
end
redis.call('DECR', KEYS[1])
redis.call('HINCRBY', KEYS[2], 'all', '1')
if ARGV[1] ~= '' then
  redis.call('HINCRBY', KEYS[2], ARGV[1], '1')
end
return 0
