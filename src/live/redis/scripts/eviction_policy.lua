-- Returns the eviction policy, or nil if INFO is forbidden. Managed services often forbid CONFIG.
-- KEYS: any key, which on Redis Cluster chooses the master that is asked
local info = redis.pcall('INFO', 'memory')
return type(info) == 'string' and string.match(info, 'maxmemory_policy:(%S+)') or false
