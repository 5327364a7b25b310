-- Read a time before which all of a partition's outbox events have been consumed, and no new one will be added.
--
-- KEYS     the outbox
-- ARGV     how many ms to take off the time of a waiting event
-- Returns  the time in ms, by this shard's clock

local oldest = redis.call('XRANGE', KEYS[1], '-', '+', 'COUNT', 1)[1]
return oldest and tonumber(string.match(oldest[1], '%d+')) - tonumber(ARGV[1]) or now
