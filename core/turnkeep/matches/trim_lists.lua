-- Take entries that the archive now has out of a player's lists, and note how new the archive's entries can be.
-- Also drop what else the player's past has left: cursors that no event can need, and an inbox with no expiry.
--
-- KEYS     the player's cursors, a key that never exists, and unless it is a house bot, the profile
-- ARGV     a time before which all outbox events were consumed, or 0; an inbox's lifetime in ms, or 0;
--          then for each entry: match, its time, '1' if it is public
-- Returns  nothing
-- Retry    safe

local base = string.sub(KEYS[2], 1, -#'absent' - 1)

if KEYS[3] and redis.call('EXISTS', KEYS[3]) == 0 then
  return
end

local function raise(field, at_ms)
  if tonumber(at_ms) > tonumber(redis.call('HGET', KEYS[1], field) or -1) then
    redis.call('HSET', KEYS[1], field, at_ms)
  end
end

-- A deletion comes first: over maxmemory, Redis lets a script go on once it has written.
for i = 3, #ARGV, 3 do
  redis.call('ZREM', base .. 'matches', ARGV[i])
  redis.call('ZREM', base .. 'public-matches', ARGV[i])
  raise('matches', ARGV[i + 1])
  if ARGV[i + 2] == '1' then
    raise('public-matches', ARGV[i + 1])
  end
end

-- One `floor` stands for all the cursors that are older than it. A frozen worker may still repeat their events.
for _, key in ipairs({ KEYS[1], base .. 'data-cursors' }) do
  local fields = redis.call('HGETALL', key)
  for i = 1, #fields, 2 do
    local at_ms = fields[i] ~= 'floor' and string.match(fields[i + 1], '^(%d+)%-%d+$')
    if at_ms and tonumber(at_ms) < tonumber(ARGV[1]) then
      redis.call('HDEL', key, fields[i])
      if is_after(fields[i + 1], redis.call('HGET', key, 'floor') or '0-0') then
        redis.call('HSET', key, 'floor', fields[i + 1])
      end
    end
  end
end

if ARGV[2] ~= '0' then
  redis.call('PEXPIRE', base .. 'notices', ARGV[2], 'NX')
  redis.call('PEXPIRE', base .. 'notices:unasked', ARGV[2], 'NX')
end
