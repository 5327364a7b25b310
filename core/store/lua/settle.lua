-- Fix the cluster's format and number of partitions, unless an earlier start has, and read its settings.
--
-- KEYS     the cluster's settings, a key that never exists
-- ARGV     format, partitions, durability, '1' to make that the durability of an existing cluster too
-- Returns  {format, partitions, durability, 'closed' or nil, now} as they stand
-- Retry    safe

if redis.call('EXISTS', KEYS[1]) == 0 then
  redis.call('HSET', KEYS[1], 'format', ARGV[1], 'partitions', ARGV[2], 'durability', ARGV[3])
end
local settings = redis.call('HMGET', KEYS[1], 'format', 'partitions', 'durability', 'closed')
if ARGV[4] == '1' and settings[1] == ARGV[1] and settings[2] == ARGV[2] and settings[3] ~= ARGV[3] then
  redis.call('HSET', KEYS[1], 'durability', ARGV[3])
  settings[3] = ARGV[3]
end
settings[5] = now
return settings
