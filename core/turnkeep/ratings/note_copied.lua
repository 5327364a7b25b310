-- Note that the archive has some more rows of a season. After the last, its standings leave Redis.
--
-- Prelude  copying.lua
-- ARGV     the season, the copy's id, the first row's place, then for each row: player, final points
-- Returns  nothing
-- Retry    safe: it does nothing if another job was first, or the season has changed

-- luacheck: read globals key log_length
local id, length, start = unpack(redis.call('HMGET', key.copying, 'id', 'length', 'copied'))
if id ~= ARGV[2] or length ~= log_length() or start ~= ARGV[3] then
  return
end
-- A deletion comes first: over maxmemory, Redis lets a script go on once it has written.
redis.call('HDEL', key.copying, 'copied')
for i = 4, #ARGV, 2 do
  local last = string.match(redis.call('HGET', key.last_archived, ARGV[i]) or '0', '%d+')
  if tonumber(last) <= tonumber(ARGV[1]) then
    redis.call('HSET', key.last_archived, ARGV[i], ARGV[1] .. ' ' .. id .. ' ' .. ARGV[i + 1])
  end
end
local copied = start + (#ARGV - 3) / 2
if copied < redis.call('ZCARD', key.ranking) then
  redis.call('HSET', key.copying, 'copied', copied)
  return
end
redis.call('HSET', key.copy, 'id', id, 'rows', copied, 'size', redis.call('HLEN', key.standings))
redis.call('UNLINK', key.copying, key.ranking, key.standings, key.carried, key.ratings, key.banned, key.bans_applied)
-- So that rate.lua refuses a draft that was read before this.
redis.call('HINCRBY', key.seasons, 'revision', 1)
