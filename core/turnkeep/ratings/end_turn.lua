-- Take results out of a ladder's queue, and give up the turn unless another has it by now.
--
-- KEYS     the queue, a key that never exists, the turn
-- ARGV     the caller's token, then the results
-- Returns  nothing
-- Retry    safe

redis.call('ZREM', KEYS[1], unpack(ARGV, 2))
if redis.call('GET', KEYS[3]) == ARGV[1] then
  redis.call('DEL', KEYS[3])
end
