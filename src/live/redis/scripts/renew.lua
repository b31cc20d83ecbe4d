-- Renews a node's lease on Redis's clock, and claims the leases of others that have run out.
-- KEYS: leases (node -> 'expiry claimed-until last-sign-of-life'), hold, outage, shards
-- ARGV: node, the node to become if that has lapsed, lease in ms, the node's time, hold in ms, whether to hold,
--       whether the node is starting, shards
-- Returns the node, whether reaping is held, when the service came back (or nil), the shard count, each lease
-- as {node, 'live' | 'lost' | 'claimed', last sign of life}, and Redis's time in ms.
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local function write(node, expiry, claimed_until, alive_at)
  redis.call('HSET', KEYS[1], node, string.format('%d %d %s', expiry, claimed_until, alive_at))
end

local node, starting = ARGV[1], ARGV[7] == '1'
local lapsed = tonumber(string.match(redis.call('HGET', KEYS[1], node) or '0', '%d+')) <= now
if lapsed and not starting then
  node = ARGV[2]
end
write(node, now + ARGV[3], 0, ARGV[4])
if ARGV[6] == '1' or lapsed and not starting then
  redis.call('SET', KEYS[2], '', 'PX', ARGV[5])
end
local held = redis.call('EXISTS', KEYS[2])

local all, leases, others = redis.call('HGETALL', KEYS[1]), {}, false
for index = 1, #all, 2 do
  local expiry, claimed_until, alive_at = string.match(all[index + 1], '(%d+) (%d+) (%d+)')
  local state = tonumber(expiry) > now and 'live' or 'lost'
  others = others or state == 'live' and all[index] ~= node
  if state == 'lost' and held == 0 and not starting and tonumber(claimed_until) <= now then
    state = 'claimed'
    write(all[index], expiry, now + ARGV[3], alive_at)
  end
  leases[#leases + 1] = { all[index], state, alive_at }
end
if starting and not others then
  redis.call('SET', KEYS[3], ARGV[4], 'PX', ARGV[3])
end
redis.call('SET', KEYS[4], ARGV[8], 'NX')
return { node, held, redis.call('GET', KEYS[3]), redis.call('GET', KEYS[4]), leases, now }
