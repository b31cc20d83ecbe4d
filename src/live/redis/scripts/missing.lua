-- Says which entries are not in a stream.
-- KEYS: changes
-- ARGV: the entries' ids
local missing = {}
for index, id in ipairs(ARGV) do
  missing[index] = 1 - #redis.call('XRANGE', KEYS[1], id, id)
end
return missing
