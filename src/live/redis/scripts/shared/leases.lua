-- KEYS[1] is a hash from each node to its lease: 'expiry claimed-until last-sign-of-life info'. The first two are on
-- Redis's clock, in ms. `info` is JSON about the node, which release 0.1 did not write.
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Returns nil if the text is not a lease.
local function parse_lease(text)
  local expiry, claimed_until, alive_at, info = string.match(text or '', '^(%d+) (%d+) (%d+) ?(.*)$')
  if expiry then
    return { expiry = tonumber(expiry), claimed_until = tonumber(claimed_until), alive_at = alive_at, info = info }
  end
end

local function write_lease(node, lease)
  local text = string.format('%d %d %s ', lease.expiry, lease.claimed_until, lease.alive_at) .. lease.info
  redis.call('HSET', KEYS[1], node, text)
end

-- Each lease also gets its `node`, and a `state`: 'live', 'lost' or 'unreadable'.
local function read_leases()
  local fields, leases = redis.call('HGETALL', KEYS[1]), {}
  for index = 1, #fields, 2 do
    local lease = parse_lease(fields[index + 1]) or { state = 'unreadable', expiry = 0, alive_at = '', info = '' }
    lease.node = fields[index]
    lease.state = lease.state or (lease.expiry > now and 'live' or 'lost')
    leases[#leases + 1] = lease
  end
  return leases
end

-- Each lease as {node, state, expiry, last sign of life, info}.
local function lease_replies(leases)
  local replies = {}
  for index, lease in ipairs(leases) do
    replies[index] = { lease.node, lease.state, lease.expiry, lease.alive_at, lease.info }
  end
  return replies
end
