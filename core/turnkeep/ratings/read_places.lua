-- Find which rows of an archived season make a page, now that banned players are left out. See read_ladder.lua.
--
-- KEYS     as for hide_places.lua
-- ARGV     offset, limit, the place to centre on or '', the number of the newest change of bans
-- Returns  {size, offset, then each row's place}, or the number of the last change of bans applied, if the season must
--          catch up first

local rows, applied = unpack(redis.call('HMGET', KEYS[1], 'size', 'bans'))
if not rows then
  return { 0, 0 }
end
rows, applied = tonumber(rows), tonumber(applied or 0)
if applied < tonumber(ARGV[4]) or redis.call('ZCOUNT', KEYS[4], '-inf', now) > 0 then
  return applied
end

local offset, limit, hidden = tonumber(ARGV[1]), tonumber(ARGV[2]), redis.call('ZCARD', KEYS[3])
local size = rows - hidden
if ARGV[3] ~= '' then
  local is_listed = tonumber(ARGV[3]) < rows and redis.call('ZCOUNT', KEYS[3], ARGV[3], ARGV[3]) == 0
  local position = ARGV[3] - redis.call('ZCOUNT', KEYS[3], '-inf', ARGV[3])
  offset = is_listed and math.max(0, math.min(position - math.floor((limit - 1) / 2), size - limit)) or size
end

-- Whether the hidden row with this index comes before the listed row at this position.
local function precedes(index, position)
  return index < hidden and redis.call('ZRANGE', KEYS[3], index, index, 'WITHSCORES')[2] - index <= position
end

local page, skipped = { size, offset }, 0
for position = offset, math.min(offset + limit, size) - 1 do
  local most = precedes(skipped, position) and hidden or skipped
  while skipped < most do
    local middle = math.floor((skipped + most) / 2)
    if precedes(middle, position) then
      skipped = middle + 1
    else
      most = middle
    end
  end
  page[#page + 1] = position + skipped
end
return page
