-- A change holds its key and its record. A script has those already, so it is sent only the rest, as a JSON object.
local function append_change(stream, origin, key, record, rest)
  local change = '{"key":' .. key .. ',"record":' .. record .. ',' .. string.sub(rest, 2)
  return redis.call('XADD', stream, '*', 'origin', origin, 'change', change)
end
