-- Removes a claim on some work, unless another has replaced it.
-- KEYS: the work's claim
-- ARGV: the claim
if redis.call('GET', KEYS[1]) == ARGV[1] then
  redis.call('DEL', KEYS[1])
end
