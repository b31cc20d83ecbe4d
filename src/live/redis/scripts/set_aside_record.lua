-- Moves a record that cannot be read into the queue, unless it was written since.
-- KEYS: the space's records, spaces, changes, waiting
-- ARGV: user, space, the value that was read, the entry's JSON
if redis.call('HGET', KEYS[1], ARGV[1]) == ARGV[3] then
  redis.call('HDEL', KEYS[1], ARGV[1])
  if redis.call('EXISTS', KEYS[1]) == 0 then
    redis.call('SREM', KEYS[2], ARGV[2])
  end
  redis.call('INCR', KEYS[4])
  redis.call('XADD', KEYS[3], '*', 'origin', '', 'record', ARGV[4])
end
