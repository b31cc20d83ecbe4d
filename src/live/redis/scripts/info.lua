-- Returns what INFO says, or nil if it is forbidden. Managed services often forbid CONFIG.
-- KEYS: any key, which on Redis Cluster chooses the master that is asked
local info = redis.pcall('INFO')
return type(info) == 'string' and info
