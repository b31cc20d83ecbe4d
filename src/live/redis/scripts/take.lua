-- Reads a shard's next entries for history. Only the node with the read lock may, so a user's changes stay in order.
-- It first gets whatever was read before and never acknowledged, since all nodes read as the same consumer, 'turn'.
-- KEYS: changes, the read lock
-- ARGV: origin, how long the lock lasts in ms, the most to read
-- Returns nil if another node has the lock; otherwise the entries, and whether they are all that there are.
local holder = redis.call('GET', KEYS[2])
if holder and holder ~= ARGV[1] then
  return false
end

local function read(from)
  local found = redis.call('XREADGROUP', 'GROUP', 'history', 'turn', 'COUNT', ARGV[3], 'STREAMS', KEYS[1], from)
  return found and found[1][2] or {}
end
local entries, all = read('0'), false
if #entries == 0 then
  entries = read('>')
  all = #entries < tonumber(ARGV[3])
end
if #entries > 0 then
  redis.call('SET', KEYS[2], ARGV[1], 'PX', ARGV[2])
end
return { entries, all and 1 or 0 }
