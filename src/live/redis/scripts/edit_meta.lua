-- Edits the `meta` of one user's sessions, and tells the other nodes of the edits that did anything.
-- KEYS: the user's metas, news
-- ARGV: origin, key; then for each edit its field, session, room, verb ('set', 'repeat', 'restore' or 'remove'),
--       meta, and the order to restore
-- Returns the order of the edits, which is the time in microseconds, and for each whether it did anything.
allow_when_full(KEYS[2])
local time = redis.call('TIME')
local order, made, edits = string.format('%s%06d', time[1], time[2]), {}, {}
for first = 3, #ARGV, 6 do
  local field, session, room, verb, meta, restored = unpack(ARGV, first, first + 5)
  local action
  if verb == 'remove' then
    action = redis.call('HDEL', KEYS[1], field) == 1 and '"remove"'
  elseif verb == 'set' or string.match(redis.call('HGET', KEYS[1], field) or '', ' (.*)') ~= meta then
    redis.call('HSET', KEYS[1], field, (verb == 'restore' and restored or order) .. ' ' .. meta)
    action = verb == 'restore' and '{"restore":[' .. meta .. ',' .. restored .. ']}' or '{"set":' .. meta .. '}'
  end
  made[#made + 1] = action and 1 or 0
  if action then
    edits[#edits + 1] = '{"session":' .. session .. ',"room":' .. room .. ',"action":' .. action .. '}'
  end
end
if #edits > 0 then
  local change = '{"key":' .. ARGV[2] .. ',"order":' .. order .. ',"edits":[' .. table.concat(edits, ',') .. ']}'
  redis.call('XADD', KEYS[2], '*', 'origin', ARGV[1], 'meta', change)
end
return { order, made }
