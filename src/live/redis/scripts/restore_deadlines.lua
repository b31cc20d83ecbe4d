-- Gives records their deadlines again, unless they were written since they were read.
-- KEYS: the space's records, wakes
-- ARGV: for each record its user, the write last seen, wake time and key
allow_when_full(KEYS[2])
for index = 1, #ARGV, 4 do
  local write = ARGV[index + 1]
  if string.sub(redis.call('HGET', KEYS[1], ARGV[index]) or '', 1, #write) == write then
    redis.call('ZADD', KEYS[2], 'NX', ARGV[index + 2], ARGV[index + 3])
  end
end
