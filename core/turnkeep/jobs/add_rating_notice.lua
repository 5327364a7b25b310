-- Add a notice that comes from no outbox to a player's inbox, numbered as project.lua numbers the others.
--
-- KEYS     the inbox, a key that never exists, the player's cursors, their profile
-- ARGV     the notice, notices to keep, the inbox's lifetime in ms
-- Returns  nothing
-- Retry    safe: a notice that the inbox has is not added again

if redis.call('EXISTS', KEYS[4]) == 0 then
  return
end
for _, member in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1)) do
  if string.sub(member, -#ARGV[1]) == ARGV[1] then
    return
  end
end
local number = redis.call('HINCRBY', KEYS[3], 'notices', 1)
redis.call('ZADD', KEYS[1], number, string.format('%.0f ', number) .. ARGV[1])
redis.call('ZREMRANGEBYRANK', KEYS[1], 0, -tonumber(ARGV[2]) - 1)
redis.call('PEXPIRE', KEYS[1], ARGV[3])
redis.call('SPUBLISH', KEYS[1], '')
