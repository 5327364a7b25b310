-- Take a gateway's heartbeat, or an operator's word on the clocks.
--
-- ARGV     'gateway' | 'impaired' from a gateway that cannot reach all of Redis | 'pause' | 'resume'
-- Returns  {ms since a worker was heard, ms since a gateway that reached all of Redis was}
-- Retry    safe

if ARGV[1] == 'gateway' then
  ledger.hear('gateway')
elseif ARGV[1] == 'impaired' then
  redis.call('HSET', KEYS[1], 'impaired_ms', partition.now_text)
elseif ARGV[1] == 'pause' then
  redis.call('HSETNX', KEYS[1], 'paused_ms', partition.now_text)
elseif ledger.paused_ms then
  ledger.add(ledger.pause())
  redis.call('HDEL', KEYS[1], 'paused_ms')
end
return { partition.now - ledger.heard.worker, partition.now - ledger.heard.gateway }
