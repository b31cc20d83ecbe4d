-- Ends a node's lease at once.
-- KEYS: leases
-- ARGV: node, the node's time
allow_when_full(KEYS[1])
write_lease(ARGV[1], { expiry = 0, claimed_until = 0, alive_at = ARGV[2], info = '' })
