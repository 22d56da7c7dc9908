-- KEYS: stock, orders, fence. ARGV: person or '', fence or '', the new stock.
-- Returns 1, or 0 for a stale fence. It checks nothing else.
if ARGV[2] ~= '' and redis.call('GET', KEYS[3]) ~= ARGV[2] then
  return 0
end
redis.call('SET', KEYS[1], ARGV[3])
redis.call('HINCRBY', KEYS[2], 'all', '1')
if ARGV[1] ~= '' then
  redis.call('HINCRBY', KEYS[2], ARGV[1], '1')
end
return 1
