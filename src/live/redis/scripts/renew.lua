-- Takes or renews a node's lease, and claims the leases of others that have run out.
-- KEYS: leases, hold, outage, shards, format
-- ARGV: node, the node to become if its lease has lapsed, lease in ms, the node's time, the node's info, hold in ms,
--       whether to hold, whether the node is starting, shards, format, then the nodes that a starting node has checked
-- Returns nil, and takes no lease, if the shards or the format differ, or a starting node has not checked a live one.
-- Otherwise the node, whether reaping is held, when the service came back (or nil), and the leases.
local node, lease_ms, starting = ARGV[1], tonumber(ARGV[3]), ARGV[8] == '1'
if (redis.call('GET', KEYS[4]) or ARGV[9]) ~= ARGV[9] or (redis.call('GET', KEYS[5]) or ARGV[10]) ~= ARGV[10] then
  return false
end
if starting then
  local checked = {}
  for index = 11, #ARGV do
    checked[ARGV[index]] = true
  end
  for _, lease in ipairs(read_leases()) do
    if lease.state == 'live' and not checked[lease.node] then
      return false
    end
  end
end

allow_when_full(KEYS[1])
redis.call('SET', KEYS[4], ARGV[9], 'NX')
redis.call('SET', KEYS[5], ARGV[10], 'NX')
local own = parse_lease(redis.call('HGET', KEYS[1], node))
local lapsed = not starting and (not own or own.expiry <= now)
if lapsed then
  node = ARGV[2]
end
write_lease(node, { expiry = now + lease_ms, claimed_until = 0, alive_at = ARGV[4], info = ARGV[5] })
if ARGV[7] == '1' or lapsed then
  redis.call('SET', KEYS[2], '', 'PX', ARGV[6])
end
local held = redis.call('EXISTS', KEYS[2])

local leases, alone = read_leases(), true
for _, lease in ipairs(leases) do
  if lease.state == 'live' and lease.node ~= node then
    alone = false
  elseif lease.state == 'lost' and held == 0 and not starting and lease.claimed_until <= now then
    lease.state, lease.claimed_until = 'claimed', now + lease_ms
    write_lease(lease.node, lease)
  end
end
if starting and alone then
  redis.call('SET', KEYS[3], ARGV[4], 'PX', lease_ms)
end
return { node, held, tonumber(redis.call('GET', KEYS[3]) or '') or false, lease_replies(leases) }
