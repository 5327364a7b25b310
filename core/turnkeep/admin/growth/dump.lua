-- Serialize some keys of a partition, as they are at one instant.
--
-- KEYS     the partition's heartbeats, a key that never exists
-- ARGV     the keys' names
-- Returns  for each that exists: {name, ms to live or 0, its DUMP, its record if it is an actor's head and has one}

local base = string.match(KEYS[1], '^.-}:')
local dumps = {}
for _, name in ipairs(ARGV) do
  local key = base .. name
  local ttl_ms = redis.call('PTTL', key)
  if ttl_ms == -1 or ttl_ms > 0 then
    local is_head = string.sub(name, 1, #'match:') == 'match:' and redis.call('TYPE', key).ok == 'hash'
    local record = is_head and redis.call('HGET', key, 'record')
    dumps[#dumps + 1] = { name, math.max(ttl_ms, 0), redis.call('DUMP', key), record }
  end
end
return dumps
