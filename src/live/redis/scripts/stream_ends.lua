-- Says how far a node must have followed a shard's streams to have heard of everything.
-- KEYS: news, changes, epoch, the space's records, spaces
-- ARGV: space
-- Returns the epoch, or nil if data was lost, and the id of each stream's last entry.
local function last_id(stream)
  local entry = redis.call('XREVRANGE', stream, '+', '-', 'COUNT', 1)[1]
  return entry and entry[1] or '0-0'
end
report_lost_records(KEYS[4], KEYS[5], KEYS[3], ARGV[1])
return { redis.call('GET', KEYS[3]), last_id(KEYS[1]), last_id(KEYS[2]) }
