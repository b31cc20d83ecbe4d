-- Creates whatever a shard lacks, and trims the entries that are acknowledged and no longer recent.
-- KEYS: changes, epoch, waiting, wakes, spaces, news
-- ARGV: a new epoch, which is used if anything was missing; how long entries stay for watchers in ms
-- Returns the epoch, the number of unacknowledged entries, an id below which all are acknowledged, the
-- earliest deadline, the number of deadlines, and whether Redis is out of memory.
local full = is_full(KEYS[3])
allow_when_full(KEYS[1])

-- The next write creates a lost key again, so that it exists proves nothing. The two sets therefore always have the
-- member '', and the stream has its consumer group.
local missing = redis.call('ZADD', KEYS[4], 'NX', '+inf', '') + redis.call('SADD', KEYS[5], '')
local pending = redis.pcall('XPENDING', KEYS[1], 'history')
if pending.err then
  redis.call('XGROUP', 'CREATE', KEYS[1], 'history', '0', 'MKSTREAM')
  redis.call('SET', KEYS[3], 0)
  missing = missing + 1
end
if missing > 0 or redis.call('EXISTS', KEYS[2]) == 0 then
  redis.call('SET', KEYS[2], ARGV[1])
end

local function first_undelivered()
  for _, fields in ipairs(redis.call('XINFO', 'GROUPS', KEYS[1])) do
    local group = {}
    for index = 1, #fields, 2 do
      group[fields[index]] = fields[index + 1]
    end
    if group.name == 'history' then
      local ms, sequence = string.match(group['last-delivered-id'], '(%d+)-(%d+)')
      return ms .. '-' .. (sequence + 1)
    end
  end
end
local unwritten = pending[2] or first_undelivered()

local recent = redis.call('TIME')[1] * 1000 - ARGV[2]
local older = tonumber(string.match(unwritten, '%d+')) < recent
redis.call('XTRIM', KEYS[1], 'MINID', older and unwritten or string.format('%d', recent))
redis.call('XTRIM', KEYS[6], 'MINID', string.format('%d', recent))

-- If the counter was lost, it restarts from the stream's length. It is exact again once the queue has been empty.
local counted, waiting = redis.call('GET', KEYS[3]), 0
if pending[2] or #redis.call('XRANGE', KEYS[1], unwritten, '+', 'COUNT', 1) > 0 then
  waiting = tonumber(counted or '') or 0
  if waiting < 1 then
    waiting = math.max(redis.call('XLEN', KEYS[1]), 1)
  end
end
if counted ~= string.format('%d', waiting) then
  redis.call('SET', KEYS[3], waiting)
end

local earliest = redis.call('ZRANGE', KEYS[4], 0, 0, 'WITHSCORES')[2]
return { redis.call('GET', KEYS[2]), waiting, unwritten, earliest, redis.call('ZCARD', KEYS[4]) - 1, full and 1 or 0 }
