-- Reads what a node must agree with before it joins.
-- KEYS: leases, shards, format
-- Returns the number of shards and the format (each nil if unset), the leases and Redis's time.
return { redis.call('GET', KEYS[2]), redis.call('GET', KEYS[3]), lease_replies(read_leases()), now }
