-- Replaces a record if the writer has seen the one before, and queues its change in the same step.
-- KEYS: the space's records, spaces, wakes, the stream (changes, or else news), waiting, epoch
-- ARGV: user, space, key, the write replaced ('' for none), this write, record, wake time ('' for never),
--       origin, the rest of the change ('' if quiet), whether to refuse the write if Redis is out of memory,
--       whether history needs the change
-- Returns nil on a conflict, and 'full' if refused; otherwise the entry's id, or '' if this call added none.
local last = string.sub(redis.call('HGET', KEYS[1], ARGV[1]) or '', 1, #ARGV[5])
if last == ARGV[5] then
  return '' -- The reply to an earlier try was lost.
elseif last ~= ARGV[4] then
  return false
elseif ARGV[10] == '1' and is_full(KEYS[5]) then
  return 'full'
end

allow_when_full(KEYS[5])
if last == '' then
  report_lost_records(KEYS[1], KEYS[2], KEYS[6], ARGV[2])
end
if redis.call('HSET', KEYS[1], ARGV[1], ARGV[5] .. ARGV[6]) == 1 then
  redis.call('SADD', KEYS[2], ARGV[2])
end
if ARGV[7] == '' then
  redis.call('ZREM', KEYS[3], ARGV[3])
else
  redis.call('ZADD', KEYS[3], ARGV[7], ARGV[3])
end
if ARGV[9] == '' then
  return ''
end
if ARGV[11] == '1' then
  redis.call('INCR', KEYS[5])
end
return append_change(KEYS[4], ARGV[8], ARGV[3], ARGV[6], ARGV[9])
