-- Acknowledges the entries that are in the database, if any, and releases the read lock.
-- KEYS: changes, the read lock, waiting
-- ARGV: origin, then the entries' ids
if #ARGV > 1 then
  redis.call('DECRBY', KEYS[3], redis.call('XACK', KEYS[1], 'history', unpack(ARGV, 2)))
end
if redis.call('GET', KEYS[2]) == ARGV[1] then
  redis.call('DEL', KEYS[2])
end
