-- As commit.lua, in fewer commands, for a user who comes online and whose record the writer has only guessed to be
-- missing. If anything is unusual, it reports a conflict, and the writer then reads the record.
-- KEYS: the space's records, wakes, changes, waiting, epoch
-- ARGV: user, key, this write, record, wake time ('' for never), origin, the rest of the change, the writer's epoch
-- Returns nil on a conflict, and 'full' if Redis is out of memory; otherwise the entry's id, or '' if it added none.
if redis.call('GET', KEYS[5]) ~= ARGV[8] or redis.call('EXISTS', KEYS[1]) == 0 then
  return false
end
local added = redis.pcall('HSETNX', KEYS[1], ARGV[1], ARGV[3] .. ARGV[4])
if added ~= 1 and string.sub(redis.call('HGET', KEYS[1], ARGV[1]) or '', 1, #ARGV[3]) == ARGV[3] then
  return '' -- The reply to an earlier try was lost.
elseif added == 0 then
  return false
elseif added ~= 1 then
  return string.find(added.err, 'OOM') and 'full' or added
end
if ARGV[5] ~= '' then
  redis.call('ZADD', KEYS[2], ARGV[5], ARGV[2])
end
redis.call('INCR', KEYS[4])
return append_change(KEYS[3], ARGV[6], ARGV[2], ARGV[4], ARGV[7])
