-- Give back a place from reserve_open.lua, unless the relay has confirmed it.
--
-- KEYS     the player's open matches, a key that never exists
-- ARGV     match
-- Returns  nothing
-- Retry    safe

if redis.call('ZSCORE', KEYS[1], ARGV[1]) ~= 'inf' then
  redis.call('ZREM', KEYS[1], ARGV[1])
end
