-- Removes a record, unless it was written since.
-- KEYS: the space's records, spaces, wakes, the user's metas
-- ARGV: user, space, key, the write last seen
if string.sub(redis.call('HGET', KEYS[1], ARGV[1]) or '', 1, #ARGV[4]) == ARGV[4] then
  redis.call('HDEL', KEYS[1], ARGV[1])
  redis.call('DEL', KEYS[4])
  redis.call('ZREM', KEYS[3], ARGV[3])
  if redis.call('EXISTS', KEYS[1]) == 0 then
    redis.call('SREM', KEYS[2], ARGV[2])
  end
end
