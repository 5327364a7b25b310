-- What apply_bans.lua does, for an archived season: note the places of banned players, and drop bans that are over.
--
-- KEYS     the season's copy, a key that never exists, its banned players by place, and by the end of their ban
-- ARGV     the copy's id, the number of the last change of bans applied as it was read, that of the last one given,
--          the most bans to drop, then for each change: player, end of the ban in ms, place
-- Returns  nothing
-- Retry    safe: changes are skipped if another reader has applied any meanwhile

local id, applied = unpack(redis.call('HMGET', KEYS[1], 'id', 'bans'))
if id == ARGV[1] and (applied or '0') == ARGV[2] then
  redis.call('HSET', KEYS[1], 'bans', ARGV[3])
  for i = 5, #ARGV, 3 do
    redis.call('ZADD', KEYS[3], ARGV[i + 2], ARGV[i])
    redis.call('ZADD', KEYS[4], ARGV[i + 1], ARGV[i])
  end
end
for _, player in ipairs(redis.call('ZRANGE', KEYS[4], '-inf', now, 'BYSCORE', 'LIMIT', 0, ARGV[4])) do
  redis.call('ZREM', KEYS[3], player)
  redis.call('ZREM', KEYS[4], player)
end
