-- Pass the gateways' heartbeats on to a partition, and read the state of its clocks. See report_gateway.lua.
--
-- ARGV     up to when all gateways have served, or 0 if none serves;
--          when one was last impaired, overloaded and unreachable; the newest outage that the caller has
-- Returns  {the outage log or nil if unchanged, ongoing outages, when a pause last ended, ms since a worker was seen}
-- Retry    safe, even if delayed: it claims nothing beyond the time that it was given

-- Well before answers time out. Fewer actors may just be slow to load, which holds up nobody else.
local BEHIND_MS, BEHIND_ACTORS = 2000, 4

local served_ms = tonumber(ARGV[1])

-- A player whose answer has timed out cannot move until the worker has reached the command that they sent again.
local function is_worker_behind()
  local waiting = partition.try('ZCOUNT', partition.key('ready'), '-inf', partition.now - BEHIND_MS) or 0
  return waiting >= BEHIND_ACTORS and not outage_log.silence('worker')
end

for i, field in ipairs({ 'impaired_ms', 'overloaded_ms', 'unreachable_ms' }) do
  -- They only explain a silence.
  if tonumber(ARGV[i + 1]) > outage_log.served_ms.gateway then
    redis.call('HSET', KEYS[1], field, ARGV[i + 1])
  end
end
if served_ms == 0 then
  outage_log.expect('gateway')
elseif is_worker_behind() then
  redis.call('HSET', KEYS[1], 'overloaded_ms', partition.now_text)
else
  outage_log.mark_served('gateway', math.min(served_ms, partition.now))
end

return {
  outage_log.unless_known(ARGV[5]),
  outage_log.ongoing('gateway', 'worker'),
  outage_log.resumed_ms,
  partition.now - outage_log.served_ms.worker,
}
