-- Stores a claim on some work, unless it has one.
-- KEYS: the work's claim
-- ARGV: the claim, the seconds for which to keep it
-- Returns the claim that the work then has.
local held = redis.call('GET', KEYS[1])
if held then
  return held
end
allow_when_full(KEYS[1])
redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[2])
return ARGV[1]
