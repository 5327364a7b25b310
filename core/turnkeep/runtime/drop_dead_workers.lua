-- A prelude of register_process.lua, which drops the workers that are late and no longer subscribe to their channel.
-- The sockets of a killed process close at once. A frozen one, or one on a silent machine, stays until it expires.
--
-- ARGV     those of register_process.lua; what a worker's channel begins with, or '' to drop nobody

local LATE_MS = 250

local function is_subscribed(member)
  return redis.call('SPUBLISH', ARGV[3] .. string.match(member, '%S+'), '') > 0
end

if ARGV[3] ~= '' then
  for _, member in ipairs(redis.call('ZRANGEBYSCORE', KEYS[1], now, now + tonumber(ARGV[2]) - LATE_MS)) do
    -- If the caller's own subscription is gone, Redis has dropped them all.
    if not is_subscribed(member) and is_subscribed(ARGV[1]) then
      redis.call('ZREM', KEYS[1], member)
    end
  end
end
