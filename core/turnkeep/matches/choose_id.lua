-- Store the id that a creation's key is to get, unless another gateway has chosen first.
--
-- ARGV     the key's own id, the choice, for how many ms to keep it
-- Returns  the earlier choice, or nil
-- Retry    safe

spare_ids.keep_through_split(ARGV[1])
return redis.call('SET', partition.key('spare:' .. ARGV[1]), ARGV[2], 'NX', 'GET', 'PX', ARGV[3])
