-- Claims deadlines that have come by moving them a little later, so one that is not dealt with comes again.
-- KEYS: wakes
-- ARGV: now, the time to claim again, the most to claim
-- Returns the keys claimed, and the earliest deadline left (or nil).
local due = redis.call('ZRANGE', KEYS[1], '-inf', ARGV[1], 'BYSCORE', 'LIMIT', 0, ARGV[3])
allow_when_full(KEYS[1])
for _, key in ipairs(due) do
  redis.call('ZADD', KEYS[1], ARGV[2], key)
end
return { due, redis.call('ZRANGE', KEYS[1], 0, 0, 'WITHSCORES')[2] or false }
