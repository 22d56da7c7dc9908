-- One lock's queue of processes. The head holds the lock. A request states what
-- its process wants now, so sending it again is harmless.
--
-- The value is "handoff:counter entry entry ...", and an entry is
-- "channel ticket stamp deadline fence". The stamp is the sender's own clock and
-- is only echoed. Deadlines are in microseconds of this server's clock.
--
-- Returns the caller's first token (0 unless it is the head), the microseconds
-- until an entry ahead of it may lapse, and whether it gave up a live turn.
local channel, ticket, want, stamp = ARGV[1], tonumber(ARGV[2]), ARGV[3], ARGV[4]
local lease, block, highestUsed = tonumber(ARGV[5]), tonumber(ARGV[6]), tonumber(ARGV[7])

-- Lua's own conversion keeps only 14 digits.
local function digits(n) return string.format('%.0f', n) end

local time = redis.call('TIME')
local now = tonumber(time[1]) * 1000000 + tonumber(time[2])
local stored = redis.call('GET', KEYS[1]) or 'handoff:0'
local counter = tonumber(string.match(stored, '^handoff:(%d+)'))
if not counter then return redis.error_reply('WRONGTYPE the key holds something other than a handoff lock') end

local queue, mine, released = {}, nil, 0
for c, t, s, d, f in string.gmatch(stored, ' (%S+) (%d+) (%d+) (%d+) (%d+)') do
  local entry = {channel = c, ticket = tonumber(t), stamp = s, deadline = tonumber(d), fence = tonumber(f)}
  local keep = entry.deadline > now
  if keep and c == channel then
    if entry.ticket > ticket then return {0, 0, 0} end -- this request was overtaken
    if entry.ticket < ticket then
      keep = false
      if entry.fence > 0 then
        -- Taking back the unused tokens keeps the counter from outrunning the clock.
        counter, released = math.min(counter, math.max(entry.fence, highestUsed)), 1
      end
    elseif entry.fence > 0 or want == 'wait' or want == 'leave' or (want == 'try' and #queue == 0) then
      mine = entry
    else
      keep = false
    end
  end
  if keep then queue[#queue + 1] = entry end
end

if not mine and (want == 'wait' or (want == 'try' and #queue == 0)) then
  mine = {channel = channel, ticket = ticket, fence = 0}
  queue[#queue + 1] = mine
end
if mine and want ~= 'leave' then
  mine.stamp, mine.deadline = stamp, now + lease
end

-- A grant leaves the deadline as it is. With a fresh lease, every dead process
-- in the queue would block the lock for one lease more.
local head, news = queue[1], nil
if head and head.fence == 0 then
  head.fence = math.max(counter + 1, now)
  counter = head.fence + (block - 1)
  if counter > 9007199254740991 then return redis.error_reply('ERR the fencing tokens of this lock are used up') end
  if head ~= mine or want == 'leave' then
    news = table.concat({digits(head.ticket), head.stamp, digits(head.fence), KEYS[1]}, ' ')
  end
end

local parts, needed, lapse, ahead = {'handoff:' .. digits(counter)}, counter, now + lease, true
for i, entry in ipairs(queue) do
  parts[i + 1] = table.concat({entry.channel, digits(entry.ticket), entry.stamp, digits(entry.deadline), digits(entry.fence)}, ' ')
  needed = math.max(needed, entry.deadline)
  ahead = ahead and entry ~= mine
  if ahead then lapse = math.min(lapse, entry.deadline) end
end
if needed < now then
  redis.call('DEL', KEYS[1]) -- the clock now stands in for the counter
else
  redis.call('SET', KEYS[1], table.concat(parts, ' '), 'PX', digits(math.ceil((needed - now + lease) / 1000)))
end
-- If an ACL forbids the other's channel, its next heartbeat finds the grant.
if news then redis.pcall('PUBLISH', head.channel, news) end
return {mine and mine.fence or 0, lapse - now, released}
