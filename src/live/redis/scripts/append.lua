-- Adds an entry that goes with no write of a record: a signal, a change that Redis lost, or an unreadable lease.
-- KEYS: changes, waiting
-- ARGV: origin, field, JSON
allow_when_full(KEYS[2])
redis.call('INCR', KEYS[2])
return redis.call('XADD', KEYS[1], '*', 'origin', ARGV[1], ARGV[2], ARGV[3])
