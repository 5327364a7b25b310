-- Take a partition one stage towards its split, unless it is at another stage than the one before.
--
-- Prelude  partition.lua
-- ARGV     'listing' | 'listed' | 'sealed'; for the last, the owner's lease token and what the lease is to hold instead
-- Returns  {the stage that it is at, the number of events and held messages that keep it from being sealed}
-- Retry    safe

local BEFORE = { listing = '', listed = 'listing', sealed = 'listed' }

local wanted, stage = ARGV[1], redis.call('HGET', KEYS[1], 'split') or ''
if stage ~= BEFORE[wanted] then
  return { stage, 0 }
end
if wanted == 'sealed' then
  local undelivered = redis.call('XLEN', partition.key('outbox')) + redis.call('XLEN', partition.key('held'))
  if undelivered > 0 or not partition.is_leased_to(ARGV[2]) then
    return { stage, undelivered }
  end
  -- It never expires, so no worker commits here again.
  redis.call('SET', partition.key('lease'), ARGV[3])
end
-- An actor that has only a mailbox may have other keys by the time that the scan comes by.
local actors = partition.key('actors')
redis.call('ZUNIONSTORE', actors, 2, actors, partition.key('ready'), 'WEIGHTS', 0, 0)
redis.call('HSET', KEYS[1], 'split', wanted)
return { wanted, 0 }
