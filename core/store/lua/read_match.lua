-- Read a match at one instant, with its log or its recent frames if asked.
--
-- KEYS     the match's head, and optionally its log or its frames
-- Returns  {tip, committed_ms, record, state, the list}; the first four are nil if there is no such match

local match = redis.call('HMGET', KEYS[1], 'tip', 'committed_ms', 'record', 'state')
match[5] = KEYS[2] and redis.call('LRANGE', KEYS[2], 0, -1) or {}
return match
