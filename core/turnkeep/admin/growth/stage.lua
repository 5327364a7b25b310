-- Take a partition one stage towards its split, unless it is at another stage than the one before.
--
-- Prelude  partition.lua
-- ARGV     'listing' | 'listed' | 'sealed'; for the last, the owner's lease token, what the lease is to hold instead,
--          and the stream id from which held messages are unpublished
-- Returns  {the stage that it is at, the number of events that keep it from being sealed, plus 1 for any held messages}
-- Retry    safe

local BEFORE = { listing = '', listed = 'listing', sealed = 'listed' }

local wanted, stage = ARGV[1], redis.call('HGET', KEYS[1], 'split') or ''
if stage ~= BEFORE[wanted] then
  return { stage, 0 }
end
if wanted == 'sealed' then
  local unpublished = #redis.call('XRANGE', partition.key('held'), ARGV[4], '+', 'COUNT', 1)
  local undelivered = redis.call('XLEN', partition.key('outbox')) + unpublished
  if undelivered > 0 or not partition.is_leased_to(ARGV[2]) then
    return { stage, undelivered }
  end
end
-- An actor that has only a mailbox may have other keys by the time that the scan comes by.
local actors = partition.key('actors')
redis.call('ZUNIONSTORE', actors, 2, actors, partition.key('ready'), 'WEIGHTS', 0, 0)
redis.call('HSET', KEYS[1], 'split', wanted)
if wanted == 'sealed' then
  -- It never expires, so no worker commits here again.
  redis.call('SET', partition.key('lease'), ARGV[3])
end
return { wanted, 0 }
