-- Over `maxmemory`, Redis refuses a script's first write if that could use memory. Once any write has succeeded, it
-- lets the script finish, so as to keep it atomic.

-- Lets the rest of the script write even if Redis is full. `key` must have no expiry, so that nothing changes.
local function allow_when_full(key)
  redis.call('PERSIST', key)
end

-- Must come before the script's first write. It changes nothing, except to start `counter` if that is missing.
local function is_full(counter)
  local reply = redis.pcall('SETNX', counter, 0)
  return type(reply) == 'table' and string.find(reply.err, 'OOM') ~= nil
end
