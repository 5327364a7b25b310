-- Take one step in bringing a tournament back from the archive, unless it is back already.
--
-- ARGV     its id, the `seq` of the archive's copy, then a part and the arguments of its HSET or ZADD; or for the last
--          step 'done' and a new tip
-- Returns  nothing
-- Retry    safe

local head, part = partition.key('match:' .. ARGV[1]), ARGV[3]
if redis.call('HGET', head, 'archived') ~= ARGV[2] then
  return
end
if part == 'done' then
  redis.call('HSET', head, 'tip', ARGV[4])
  redis.call('HDEL', head, 'archived')
else
  redis.call(part == 'standings' and 'ZADD' or 'HSET', partition.key(part .. ':' .. ARGV[1]), unpack(ARGV, 4))
end
