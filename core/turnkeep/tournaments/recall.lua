-- Bring a forgotten tournament's head and log back from the archive, unless they are back already.
--
-- ARGV     its id, until when this reading of the archive is good, the number of words of its HSET, those, then its log
-- Returns  1, or 0 if it is too late
-- Retry    safe

local head, last = partition.key('match:' .. ARGV[1]), 3 + ARGV[3]
if redis.call('EXISTS', head) == 1 then
  return 1
elseif now > tonumber(ARGV[2]) then
  return 0
end
redis.call('HSET', head, unpack(ARGV, 4, last))
for i = last + 1, #ARGV do
  redis.call('RPUSH', partition.key('log:' .. ARGV[1]), ARGV[i])
end
spare_ids.keep_through_split(ARGV[1])
return 1
