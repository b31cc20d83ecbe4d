-- A space is in the shard's set of spaces exactly while it has a hash of records. If the hash has vanished, this
-- deletes the epoch, which makes every node start a recovery.
local function report_lost_records(records, spaces, epoch, space)
  if redis.call('EXISTS', records) == 0 and redis.call('SREM', spaces, space) == 1 then
    redis.call('DEL', epoch)
  end
end
