-- Says which entries are not in a stream. One node's entries often follow each other, so it reads a few at a time.
-- KEYS: changes
-- ARGV: the entries' ids
local found, missing = {}, {}
for index, id in ipairs(ARGV) do
  if not found[id] then
    for _, entry in ipairs(redis.call('XRANGE', KEYS[1], id, '+', 'COUNT', math.min(#ARGV - index + 1, 8))) do
      found[entry[1]] = true
    end
  end
  missing[index] = found[id] and 0 or 1
end
return missing
