-- Sets a shard up if it is new or was emptied, and trims the entries that are acknowledged and no longer recent.
-- KEYS: changes, epoch, waiting, wakes
-- ARGV: an epoch to use if there is none, how long entries stay for watchers in ms
-- Returns the epoch, the number of unacknowledged entries, an id below which all are acknowledged, the
-- earliest deadline (or nil), and the number of deadlines.
if redis.call('EXISTS', KEYS[1], KEYS[2]) < 2 then
  redis.call('SET', KEYS[2], ARGV[1])
  redis.pcall('XGROUP', 'CREATE', KEYS[1], 'history', '0', 'MKSTREAM')
end

local unwritten = redis.call('XPENDING', KEYS[1], 'history')[2]
if not unwritten then
  local group = redis.call('XINFO', 'GROUPS', KEYS[1])[1]
  for index = 1, #group, 2 do
    if group[index] == 'last-delivered-id' then
      local ms, sequence = string.match(group[index + 1], '(%d+)-(%d+)')
      unwritten = ms .. '-' .. (sequence + 1)
    end
  end
end

local recent = redis.call('TIME')[1] * 1000 - ARGV[2]
local older = tonumber(string.match(unwritten, '%d+')) < recent
redis.call('XTRIM', KEYS[1], 'MINID', older and unwritten or string.format('%d', recent))

local earliest = redis.call('ZRANGE', KEYS[4], 0, 0, 'WITHSCORES')[2] or false
local waiting = tonumber(redis.call('GET', KEYS[3]) or 0)
return { redis.call('GET', KEYS[2]), waiting, unwritten, earliest, redis.call('ZCARD', KEYS[4]) }
