-- Read how far from a new player's rating some players ended a season, wherever its standings are.
--
-- KEYS     the ladder's `last-archived`. Other keys share its slot
-- ARGV     a new player's rating, then for each: player, season, and that season's copy, standings and carried points
-- Returns  for each the points, or nil if only the archive has them, which is never so for a player's latest season

local points = {}
for i = 2, #ARGV, 5 do
  local player, season, copy_id = ARGV[i], tonumber(ARGV[i + 1]), redis.call('HGET', ARGV[i + 2], 'id')
  local found
  if copy_id then
    local last, last_id, own = string.match(redis.call('HGET', KEYS[1], player) or '0 0 0', '(%S+) (%S+) (%S+)')
    found = tonumber(last) <= season and (last_id == copy_id and tonumber(own) or 0)
  else
    local standing = redis.call('HGET', ARGV[i + 3], player)
    found = standing and (cjson.decode(standing).rating or ARGV[1]) - ARGV[1]
      or tonumber(redis.call('HGET', ARGV[i + 4], player) or 0)
  end
  points[#points + 1] = found
end
return points
