-- Read a match at one instant, with the start of its log or its recent frames if asked.
--
-- KEYS     the match's head, and optionally its log or its frames
-- ARGV     the last index of that list to read
-- Returns  {tip, committed_ms, parked_ms, record, state, the list}; the first five are nil without a match

local match = redis.call('HMGET', KEYS[1], 'tip', 'committed_ms', 'parked_ms', 'record', 'state')
match[6] = KEYS[2] and redis.call('LRANGE', KEYS[2], 0, ARGV[1]) or {}
return match
