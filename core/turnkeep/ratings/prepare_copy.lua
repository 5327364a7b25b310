-- Take the next step towards a copy of an ended season: rank some more of its players, or read the next rows.
-- `ratings` will not do as the ranking, since it lacks banned players. A voiding starts the copy afresh.
--
-- Prelude  copying.lua
-- ARGV     an id for a new copy, the size of a step, a new player's rating
-- Returns  nil if the season is archived; 0 after ranking; or {the copy's id, its number of rows, the first row's
--          place, how many have a higher rating than it, then for each row: player, standing or '', points carried}
-- Retry    safe

-- luacheck: read globals key log_length
if redis.call('EXISTS', key.copy) == 1 then
  return nil
end
local id, length, part, cursor, start =
  unpack(redis.call('HMGET', key.copying, 'id', 'length', 'part', 'cursor', 'copied'))
-- Each step deletes first: over maxmemory, Redis lets a script go on once it has written.
if length ~= log_length() then
  redis.call('UNLINK', key.ranking)
  redis.call('HSET', key.copying, 'id', ARGV[1], 'length', log_length(), 'part', 'carried', 'cursor', 0, 'copied', 0)
  return 0
end

if part then
  redis.call('HDEL', key.copying, 'cursor')
  local next_cursor, flat = unpack(redis.call('HSCAN', key[part], cursor or 0, 'COUNT', ARGV[2]))
  for i = 1, #flat, 2 do
    -- Those whose every match was voided have only the points that they brought, and stay last.
    local score = part == 'standings' and 0 - (cjson.decode(flat[i + 1]).rating or ARGV[3]) or '+inf'
    redis.call('ZADD', key.ranking, score, flat[i])
  end
  -- A cursor means something else after a restart or to a new master, so a scan that has missed players is repeated.
  local ranked = redis.call('ZCOUNT', key.ranking, '-inf', part == 'standings' and '(inf' or '+inf')
  if ranked < redis.call('HLEN', key[part]) then
    redis.call('HSET', key.copying, 'cursor', next_cursor)
  elseif part == 'carried' then
    redis.call('HSET', key.copying, 'part', 'standings')
  else
    redis.call('HDEL', key.copying, 'part')
  end
  return 0
end

local flat = redis.call('ZRANGE', key.ranking, start, start + ARGV[2] - 1, 'WITHSCORES')
local above = flat[2] and redis.call('ZCOUNT', key.ranking, '-inf', '(' .. flat[2]) or 0
local reply = { id, redis.call('ZCARD', key.ranking), tonumber(start), above }
for i = 1, #flat, 2 do
  reply[#reply + 1] = flat[i]
  reply[#reply + 1] = redis.call('HGET', key.standings, flat[i]) or ''
  reply[#reply + 1] = redis.call('HGET', key.carried, flat[i]) or '0'
end
return reply
