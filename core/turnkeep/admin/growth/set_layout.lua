-- Change the deployment's layout, unless it has changed since the caller read it.
--
-- KEYS     the settings, a key that never exists
-- ARGV     `partitions` and `growth` as they were read, then as they are to be
-- Returns  1 if it changed them, else 0
-- Retry    safe

local stored = redis.call('HMGET', KEYS[1], 'partitions', 'growth')
if stored[1] ~= ARGV[1] or (stored[2] or '') ~= ARGV[2] then
  return 0
end
redis.call('HSET', KEYS[1], 'partitions', ARGV[3], 'growth', ARGV[4])
return 1
