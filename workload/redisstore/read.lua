-- KEYS: stock, orders, fence. ARGV: person or '', fence or ''.
-- Returns the stock; {stock} if the person has an order; nil for a stale fence.
local stock, highest = unpack(redis.call('MGET', KEYS[1], KEYS[3]))
if not stock then
  return redis.error_reply('the stock key is gone')
end
if ARGV[2] ~= '' then
  if highest and tonumber(ARGV[2]) <= tonumber(highest) then
    return false
  end
  redis.call('SET', KEYS[3], ARGV[2])
end
if ARGV[1] ~= '' and redis.call('HEXISTS', KEYS[2], ARGV[1]) == 1 then
  return {stock}
end
return stock
