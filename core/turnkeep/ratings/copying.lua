-- The prelude of the scripts that move an ended season's standings to the archive and back.
--
-- KEYS     as `script_keys` in admin/season_archive.py gives them

local key = {}
local names = 'copying unused copy ranking hidden hidden_until log archived standings carried ratings banned '
  .. 'bans_applied last_archived seasons'
local count = 0
for name in string.gmatch(names, '%S+') do
  count = count + 1
  key[name] = KEYS[count]
end

-- Every change to a season's standings adds to its log.
local function log_length() -- luacheck: ignore 211
  return string.format('%.0f', redis.call('LLEN', key.log) + (redis.call('GET', key.archived) or 0))
end
