-- Tells the other nodes of a message to a room. The client for Redis Cluster repeats a command whose reply was lost, so
-- a mark keeps the message from being added twice.
-- KEYS: news, the message's mark
-- ARGV: origin, the message, the milliseconds for which to keep the mark
allow_when_full(KEYS[1])
if redis.call('SET', KEYS[2], '', 'NX', 'PX', ARGV[3]) then
  redis.call('XADD', KEYS[1], '*', 'origin', ARGV[1], 'message', ARGV[2])
end
