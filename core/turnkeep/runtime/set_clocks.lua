-- Pause or resume a partition's clocks, for an operator.
--
-- ARGV     'pause' | 'resume'
-- Returns  nothing
-- Retry    safe

if ARGV[1] == 'pause' then
  redis.call('HSETNX', KEYS[1], 'paused_ms', partition.now_text)
elseif outage_log.paused_ms then
  outage_log.add(outage_log.pause())
  redis.call('HSET', KEYS[1], 'resumed_ms', partition.now_text)
  redis.call('HDEL', KEYS[1], 'paused_ms')
end
-- Without it, every gateway reads the clocks at its next heartbeat.
redis.call('HDEL', KEYS[1], 'digest')
