-- Read a part of a season's log at one instant. Entries are numbered from 0, with those that are in the archive.
--
-- KEYS     the log, the number of its entries that are in the archive
-- ARGV     the first entry's number, the most entries to return
-- Returns  {the number in the archive, the whole length, the entries or none if the first is in the archive}
-- Retry    safe: it only reads

local archived = tonumber(redis.call('GET', KEYS[2]) or '0')
local first, entries = ARGV[1] - archived, {}
if first >= 0 and ARGV[2] ~= '0' then
  entries = redis.call('LRANGE', KEYS[1], first, first + ARGV[2] - 1)
end
return { archived, archived + redis.call('LLEN', KEYS[1]), entries }
