-- Read Redis's part of a page of a player's list, newest first.
--
-- KEYS     the list, the player's cursors
-- ARGV     the list's name, the ranks of the page's first and last entry
-- Returns  {the page's entries that are newer than all in the archive}. If the page goes on past those, also:
--          the time of the archive's newest, how many here are newer, and the older ones up to the last rank
--          Entries are matches and their times, in turn

local first, last = tonumber(ARGV[2]), tonumber(ARGV[3])
local archived_ms = redis.call('HGET', KEYS[2], ARGV[1])
local newer = archived_ms and redis.call('ZCOUNT', KEYS[1], '(' .. archived_ms, '+inf')

local function entries(from, to)
  return redis.call('ZRANGE', KEYS[1], from, to, 'REV', 'WITHSCORES')
end

if not newer or last < newer then
  return { entries(ARGV[2], ARGV[3]) }
end
return { first < newer and entries(first, newer - 1) or {}, archived_ms, newer, entries(newer, ARGV[3]) }
