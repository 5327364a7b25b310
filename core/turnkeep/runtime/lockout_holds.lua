-- Hold or release the clocks of single matches.
-- A hold is "START" while it lasts and "START END" afterwards. A worker that has the match cached gets it as a signal,
-- and one that loads the match finds it in the head. It stays there, since older commands may still be waiting.
--
-- Prelude  partition.lua
-- ARGV     the message that tells a match's gateways, then one of
--            'checked', when the lockout began, when this check began or 0, the scan's cursor,
--                then pairs of a match and the time from which to hold it, or '' to release it
--            'over', the most matches to release
-- Returns  how many matches are held
-- Retry    safe

local NEXT_TURN_AFTER_MS = 150

local lockout, holds, message = partition.key('lockout'), partition.key('holds'), ARGV[1]

local function store(match, hold)
  local head = partition.key('match:' .. match)
  if partition.try('HEXISTS', head, 'record') == 1 then
    redis.call('HSET', head, 'hold', hold)
    partition.signal(match, 'hold ' .. hold)
    redis.call('SPUBLISH', partition.key('feed:' .. match), message)
    redis.call('SPUBLISH', partition.key('wake'), '')
  end
end

local function release(match)
  local since_ms = redis.call('ZSCORE', holds, match)
  if since_ms then
    store(match, string.format('%.0f %s', tonumber(since_ms), partition.now_text))
    redis.call('ZREM', holds, match)
  end
end

if ARGV[2] == 'over' then
  for _, match in ipairs(redis.call('ZRANGE', holds, 0, tonumber(ARGV[3]) - 1)) do
    release(match)
  end
  redis.call('DEL', lockout, partition.key('connected'))
elseif redis.call('HGET', lockout, 'began_ms') == ARGV[3] then
  for i = 6, #ARGV, 2 do
    if ARGV[i + 1] == '' then
      release(ARGV[i])
    elseif redis.call('ZADD', holds, 'NX', ARGV[i + 1], ARGV[i]) == 1 then
      store(ARGV[i], ARGV[i + 1])
    end
  end
  redis.call('HSET', lockout, 'checked_ms', ARGV[4], 'cursor', ARGV[5], 'turn_ms', partition.now + NEXT_TURN_AFTER_MS)
end
return redis.call('ZCARD', holds)
