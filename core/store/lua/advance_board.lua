-- Make a correspondence board its session's latest, if it follows from the one that is.
-- A board is "STEP PLY FORMAT PACKED", and steps rise along a game.
--
-- KEYS     the latest board
-- ARGV     the board moved from, the new board, 'any' | the ply that it may replace | '',
--          its lifetime in ms, or 0 to only ask
-- Returns  1 if the new board is the latest, or would be; 0 if another stands in its way
-- Retry    safe

local from, new, replaces = ARGV[1], ARGV[2], ARGV[3]
local latest = redis.call('GET', KEYS[1])

if latest and latest ~= from and latest ~= new and replaces ~= 'any' then
  local step, ply = string.match(latest, '^(%d+) (%d+) ')
  if tonumber(string.match(from, '^%d+')) <= tonumber(step) and replaces ~= ply then
    return 0
  end
end
if ARGV[4] ~= '0' then
  redis.call('SET', KEYS[1], new, 'PX', ARGV[4])
end
return 1
