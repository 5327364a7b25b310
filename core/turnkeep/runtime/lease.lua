-- Take, renew or release a partition's lease, or cut short that of a worker which seems to have died.
--
-- Prelude  partition.lua, which takes KEYS and defines `partition`, and outage_log.lua
-- ARGV     'take' | 'renew' | 'release' | 'cut', token, a whole lease's time to live in ms
-- Returns  0 if the token neither held the lease nor has taken it, 2 if it was renewed and nothing is due, else 1
-- Retry    safe. An expired lease is never renewed: it is taken again, under a new token

local PARKED_TO_RETRY = 1000
-- Each is longer than the time between renewals, so an owner that still renews keeps its lease.
local LATE_MS, CUT_TO_MS = 250, 350

local action, token, ttl_ms = ARGV[1], ARGV[2], tonumber(ARGV[3])
local lease = partition.key('lease')
local holder = redis.call('GET', lease)

-- Whether take.lua would find nothing.
local function is_idle()
  local due_ms = string.format('(%.0f', outage_log.horizon())
  return redis.call('EXISTS', partition.key('ready')) == 0
    and partition.try('XLEN', partition.key('held')) == 0
    and partition.try('ZCOUNT', partition.key('timers'), '-inf', due_ms) == 0
    and partition.try('ZCOUNT', partition.key('presence'), '-inf', due_ms) == 0
end

if holder ~= token and (holder or action ~= 'take') then
  return 0
elseif action == 'release' then
  redis.call('DEL', lease)
elseif action == 'cut' then
  local left_ms = redis.call('PTTL', lease)
  if left_ms > CUT_TO_MS and ttl_ms - left_ms > LATE_MS and redis.call('SPUBLISH', partition.key('wake'), '') == 0 then
    redis.call('HSET', KEYS[1], 'abandoned_ms', partition.now_text)
    redis.call('PEXPIRE', lease, CUT_TO_MS)
  end
elseif action == 'take' then
  redis.call('SET', lease, token, 'PX', ARGV[3])
  -- Retry parked actors now: the new owner may have the rules that the last one lacked. The rest have retry timers.
  for _, actor in ipairs(redis.call('SRANDMEMBER', partition.key('parked'), PARKED_TO_RETRY)) do
    redis.call('ZADD', partition.key('timers'), 0, actor)
  end
else
  redis.call('PEXPIRE', lease, ARGV[3])
  -- With work waiting, only a round shows that the owner serves.
  if is_idle() then
    outage_log.mark_served('worker', partition.now)
    return 2
  end
end
return 1
