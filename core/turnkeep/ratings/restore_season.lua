-- Write some of an archived season's rows back. Nobody reads them until the call with no rows, which ends the copy.
--
-- Prelude  clock.lua, copying.lua
-- ARGV     the season, the copy's id, then for each row: player, standing or '', negated rating, points carried
-- Returns  nothing
-- Retry    safe: it does nothing if another process has finished first

-- luacheck: read globals key log_length
if redis.call('HGET', key.copy, 'id') ~= ARGV[2] then
  return
end
for i = 3, #ARGV, 4 do
  if ARGV[i + 1] ~= '' then
    redis.call('HSET', key.standings, ARGV[i], ARGV[i + 1])
    redis.call('ZADD', key.ratings, ARGV[i + 2], ARGV[i])
  end
  if ARGV[i + 3] ~= '0' then
    redis.call('HSET', key.carried, ARGV[i], ARGV[i + 3])
  end
end
if #ARGV == 2 then
  -- The next reader applies every ban again.
  redis.call('UNLINK', key.copy, key.hidden, key.hidden_until, key.banned, key.bans_applied)
  redis.call('HSET', key.seasons, 'restored:' .. ARGV[1], string.format('%.0f', now))
  redis.call('HINCRBY', key.seasons, 'revision', 1)
end
