-- Finds out whether records that a read did not find were lost, and keeps the indexes in step with those that exist.
-- KEYS: the space's records, spaces, epoch, wakes
-- ARGV: space; and if one record was read, its user and key
-- Returns the epoch, or nil if data was lost.
report_lost_records(KEYS[1], KEYS[2], KEYS[3], ARGV[1])
if redis.call('EXISTS', KEYS[1]) == 1 and redis.call('SISMEMBER', KEYS[2], ARGV[1]) == 0 then
  allow_when_full(KEYS[2])
  redis.call('SADD', KEYS[2], ARGV[1])
end
-- The deadline of a lost record would otherwise be claimed for ever.
if ARGV[2] and redis.call('HEXISTS', KEYS[1], ARGV[2]) == 0 then
  redis.call('ZREM', KEYS[4], ARGV[3])
end
return redis.call('GET', KEYS[3])
