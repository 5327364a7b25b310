-- Read a match atomically, with the start of its log or its recent updates if requested.
--
-- KEYS     the match's head, and its log if that is requested
-- ARGV     the last index of the log to read, or the number of updates to look for
-- Returns  {tip, committed_ms, parked_ms, record, state, log items or updates in no order, last_views, hold}; the
--          first five are nil without a match. For a compacted match {tip, its packed value up to the summary's end}

local match = redis.call('HMGET', KEYS[1], 'tip', 'committed_ms', 'parked_ms', 'record', 'state', 'packed',
  'last_views', 'hold')
-- As seal.lua, but only for a miss: a match is deleted from its old partition before its new one serves.
if not match[1] and redis.call('HGET', string.match(KEYS[1], '^.-}:') .. 'pulse', 'split') == 'sealed' then
  return { err = 'SEALED the partition is being split' }
end
local packed = match[6]
if packed then
  local length = string.match(packed, '^(%d+) ') or '0'
  return { match[1], string.sub(packed, 1, #length + 1 + tonumber(length)) }
end

match[6] = {}
if KEYS[2] then
  match[6] = redis.call('LRANGE', KEYS[2], 0, ARGV[1])
elseif ARGV[1] ~= '0' then
  local fields = {}
  for slot = 1, tonumber(ARGV[1]) do
    fields[slot] = 'frame:' .. (slot - 1)
  end
  for _, update in ipairs(redis.call('HMGET', KEYS[1], unpack(fields))) do
    if update then
      table.insert(match[6], update)
    end
  end
end
return match
