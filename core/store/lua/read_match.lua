-- Read a match at one instant, with the start of its log or its recent frames if asked.
--
-- KEYS     the match's head, and optionally its log or its frames
-- ARGV     the last index of that list to read
-- Returns  {tip, committed_ms, parked_ms, record, state, the list}; the first five are nil without a match.
--          For a compacted match {tip, its packed value as far as the summary's end}

local match = redis.call('HMGET', KEYS[1], 'tip', 'committed_ms', 'parked_ms', 'record', 'state', 'packed')
local packed = match[6]
if packed then
  local length = string.match(packed, '^(%d+) ') or '0'
  return { match[1], string.sub(packed, 1, #length + 1 + tonumber(length)) }
end
match[6] = KEYS[2] and redis.call('LRANGE', KEYS[2], 0, ARGV[1]) or {}
return match
