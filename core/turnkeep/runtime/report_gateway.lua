-- Record a gateway's heartbeat for all of a master's partitions, in one of them. heartbeat.lua passes it on.
-- Clocks run only as far as every gateway has served, so one that is frozen or overloaded stops them all.
--
-- ARGV     'serving' | 'unreachable' if players cannot reach it | 'impaired' if it cannot reach all of Redis,
--          its id, how far behind it is in ms
-- Returns  {1 if it is this gateway's turn to pass the heartbeats on, the digest of the master's clocks,
--          ms since a gateway that reaches all of Redis was seen, then the first four ARGV of heartbeat.lua}
-- Retry    safe

-- A gateway that reports being further behind still stops the clocks, but is not treated as dead.
local FURTHEST_BEHIND_MS = 2000
local LATE_MS = 500
-- By then our clients have left a silent gateway for another.
local ABANDONED_AFTER_MS = 15000
-- A little less than a gateway's time between heartbeats, so that a lone one has every turn.
local TURN_MS = 180
local LEAST_PROGRESS_MS = 100
local PERSIST_EVERY_MS = 3000

local condition, gateway, gateways = ARGV[1], ARGV[2], partition.key('gateways')

local function is_gone(other, served_ms)
  local late_ms = partition.now - served_ms
  -- A process that has ended has closed its clients' sockets, and has no subscription left.
  return late_ms > ABANDONED_AFTER_MS
    or late_ms > LATE_MS and redis.call('SPUBLISH', partition.key('answers:' .. other), '[]') == 0
end

-- Persisting every report would make a master wait for its disk for each gateway's heartbeat. A restart or a fail-over
-- needs only to know who the gateways are. The in-memory Redis has neither a disk nor set_repl.
local function note_served(served_ms)
  local earlier_ms = tonumber(redis.call('ZSCORE', gateways, gateway)) or 0
  local is_volatile = redis.set_repl
    and math.floor(served_ms / PERSIST_EVERY_MS) == math.floor(earlier_ms / PERSIST_EVERY_MS)
  if is_volatile then
    redis.set_repl(redis.REPL_NONE)
  end
  redis.call('ZADD', gateways, string.format('%.0f', served_ms), gateway)
  if is_volatile then
    redis.set_repl(redis.REPL_ALL)
  end
end

-- Returns 0 if no gateway serves.
local function served_by_all_ms()
  while true do
    local last = redis.call('ZRANGE', gateways, 0, 0, 'WITHSCORES')
    if not last[1] or last[1] == gateway and condition == 'serving' or not is_gone(last[1], tonumber(last[2])) then
      return tonumber(last[2]) or 0
    end
    redis.call('ZREM', gateways, last[1])
  end
end

if condition == 'serving' then
  local behind_ms = math.min(tonumber(ARGV[3]), FURTHEST_BEHIND_MS)
  note_served(partition.now - behind_ms)
  if behind_ms > LATE_MS and not outage_log.silence('gateway') then
    redis.call('HSET', KEYS[1], 'overloaded_ms', partition.now_text)
  end
else
  if condition == 'unreachable' then
    redis.call('ZREM', gateways, gateway)
  end
  redis.call('HSET', KEYS[1], condition .. '_ms', partition.now_text)
end

local stored = redis.call('HMGET', KEYS[1], 'turn_ms', 'digest', 'impaired_ms', 'overloaded_ms', 'unreachable_ms')
local served_ms, passed_on_ms = served_by_all_ms(), outage_log.served_ms.gateway
-- Waiting for the next turn could make a short stall long enough to be an outage.
local is_urgent = partition.now - passed_on_ms > LATE_MS and served_ms - passed_on_ms >= LEAST_PROGRESS_MS
  and not outage_log.silence('gateway')
-- A new master's clock may be behind the old one's.
local has_turn = is_urgent or math.abs(partition.now - (tonumber(stored[1]) or 0)) >= TURN_MS
if has_turn then
  redis.call('HSET', KEYS[1], 'turn_ms', partition.now_text)
end

local freshest = redis.call('ZRANGE', gateways, -1, -1, 'WITHSCORES')
local any_gateway_ms = math.max(outage_log.served_ms.gateway, tonumber(freshest[2]) or 0)
return {
  has_turn and 1 or 0,
  tonumber(stored[2]) or -1,
  partition.now - any_gateway_ms,
  served_ms,
  tonumber(stored[3]) or 0,
  tonumber(stored[4]) or 0,
  tonumber(stored[5]) or 0,
}
