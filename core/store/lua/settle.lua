-- Fix the cluster's format and number of partitions, unless an earlier start has.
--
-- KEYS     the cluster's settings, a key that never exists
-- ARGV     format, partitions
-- Returns  {format, partitions, now} as they stand

if redis.call('EXISTS', KEYS[1]) == 0 then
  redis.call('HSET', KEYS[1], 'format', ARGV[1], 'partitions', ARGV[2])
end
local settings = redis.call('HMGET', KEYS[1], 'format', 'partitions')
settings[3] = now
return settings
