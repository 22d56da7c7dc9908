-- KEYS: orders, then the stock of each segment.
-- Returns 1 if nothing is lost or else 0, the orders, the duplicates, and each stock.
local count = {0, 0, 0}
local fields = redis.call('HGETALL', KEYS[1])
for i = 1, #fields, 2 do
  if fields[i] == 'filled' then
    count[1] = 1
  elseif fields[i] == 'all' then
    count[2] = fields[i + 1]
  elseif tonumber(fields[i]) then
    count[3] = count[3] + fields[i + 1] - 1
  end
end
for i = 2, #KEYS do
  local stock = redis.call('GET', KEYS[i])
  if not stock then
    count[1] = 0
  end
  count[i + 2] = stock or 0
end
return count
