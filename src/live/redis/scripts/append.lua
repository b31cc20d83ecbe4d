-- Adds an entry that goes with no write of a record: a signal, or a change that Redis lost.
-- KEYS: changes, waiting
-- ARGV: origin, field, JSON
redis.call('INCR', KEYS[2])
return redis.call('XADD', KEYS[1], '*', 'origin', ARGV[1], ARGV[2], ARGV[3])
