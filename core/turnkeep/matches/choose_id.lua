-- Store the id that a creation's key is to get, unless another gateway has chosen first.
--
-- ARGV     the key's own id, the choice, for how many ms to keep it
-- Returns  the earlier choice, or nil
-- Retry    safe

if redis.call('HEXISTS', KEYS[1], 'split') == 1 then
  -- The partition is about to be split, and the scan for its actors' keys could miss a new one.
  redis.call('ZADD', partition.key('actors'), 0, ARGV[1])
end
return redis.call('SET', partition.key('spare:' .. ARGV[1]), ARGV[2], 'NX', 'GET', 'PX', ARGV[3])
