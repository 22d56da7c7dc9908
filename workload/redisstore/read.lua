-- KEYS: stock, orders, fence. ARGV: person or '', fence or ''.
-- Returns {stock, 1 if the person has an order}, or {} for a stale fence.
if ARGV[2] ~= '' then
  local highest = redis.call('GET', KEYS[3])
  if highest and tonumber(ARGV[2]) <= tonumber(highest) then
    return {}
  end
  redis.call('SET', KEYS[3], ARGV[2])
end
local stock = redis.call('GET', KEYS[1])
if not stock then
  return redis.error_reply('the stock key is gone')
end
return {stock, redis.call('HEXISTS', KEYS[2], ARGV[1])}
