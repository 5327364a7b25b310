-- Delete the profile of a guest who has nothing to lose. The caller then deletes the rest.
-- Any field that a new guest lacks, such as a password, a linked identity or a ban, keeps the player.
--
-- KEYS     the profile, a key that never exists, the player's matches, open matches, data and cursors
-- Returns  1 if the profile is gone, or 0 if the player stays
-- Retry    safe

local OF_A_NEW_GUEST = { format = true, name = true, signed_out_ms = true }

local fields = redis.call('HKEYS', KEYS[1])
for _, field in ipairs(fields) do
  if not OF_A_NEW_GUEST[field] and string.sub(field, 1, 8) ~= 'session:' then
    return 0
  end
end
-- The cursors have that field if the archive has a part of their list.
local kept = redis.call('EXISTS', KEYS[3], KEYS[4], KEYS[5]) + redis.call('HEXISTS', KEYS[6], 'matches')
if #fields > 0 and kept > 0 then
  return 0
end
redis.call('DEL', KEYS[1])
return 1
