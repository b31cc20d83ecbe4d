-- Stores what a notice says, for heartbeats to fetch.
-- KEYS: the notice
-- ARGV: its content, the milliseconds for which to keep it
allow_when_full(KEYS[1])
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
