-- Store the deployment's format and number of partitions if this is its first start, and read its settings.
--
-- KEYS     the settings, a key that never exists
-- ARGV     format, partitions, durability, '1' to store that durability in an existing deployment too;
--          optionally who chose it, and then the durability and chooser that the change was based on
-- Returns  {format, partitions, durability, 'closed' or nil, who chose the durability or nil, growth or nil, now},
--          after any change
-- Retry    safe

local function store_durability()
  redis.call('HSET', KEYS[1], 'durability', ARGV[3])
  if ARGV[5] and ARGV[5] ~= '' then
    redis.call('HSET', KEYS[1], 'durability_by', ARGV[5])
  end
end

local function read()
  return redis.call('HMGET', KEYS[1], 'format', 'partitions', 'durability', 'closed', 'durability_by', 'growth')
end

if redis.call('EXISTS', KEYS[1]) == 0 then
  redis.call('HSET', KEYS[1], 'format', ARGV[1], 'partitions', ARGV[2])
  store_durability()
end
local settings = read()
local durability, chosen_by = settings[3] or '', settings[5] or ''
-- As `Layout.has_had`.
local fewest, most = string.match(settings[6] or '', '(%d+) (%d+)')
local wanted = tonumber(ARGV[2])
local has_had = settings[2] == ARGV[2] or fewest and tonumber(fewest) <= wanted and wanted <= tonumber(most)
local is_ours = settings[1] == ARGV[1] and has_had
-- Another process may have stored an operator's choice since the caller read the settings.
local is_unchanged = not ARGV[6] or (durability == ARGV[6] and chosen_by == ARGV[7])
if ARGV[4] == '1' and is_ours and is_unchanged and (durability ~= ARGV[3] or chosen_by ~= ARGV[5]) then
  store_durability()
  settings = read()
end
settings[7] = now
return settings
