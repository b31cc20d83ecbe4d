-- Moves a member of the deadlines that cannot be read into the queue.
-- KEYS: wakes, changes, waiting
-- ARGV: the member, the entry's JSON
if redis.call('ZREM', KEYS[1], ARGV[1]) == 1 then
  redis.call('INCR', KEYS[3])
  redis.call('XADD', KEYS[2], '*', 'origin', '', 'deadline', ARGV[2])
end
