-- Delete an archived tournament's head and log, which the archive has, unless it is in use.
-- It guards the id against a second creation as matches/forget.lua does.
--
-- ARGV     its id, its tip as it was read, its end, for how many ms after that a note refuses its key
-- Returns  1, or 0 if nothing was done
-- Retry    a repeat answers 0

local function key(name)
  return partition.key(name .. ':' .. ARGV[1])
end

local is_busy = redis.call('XLEN', key('mailbox')) > 0 or redis.call('ZSCORE', partition.key('timers'), ARGV[1])
if is_busy or redis.call('HGET', key('match'), 'tip') ~= ARGV[2] then
  return 0
end
redis.call('UNLINK', key('match'), key('log'), key('mailbox'))
if ARGV[3] + ARGV[4] > now then
  redis.call('SET', key('spare'), 'over', 'PX', ARGV[3] + ARGV[4] - now)
  if redis.call('HEXISTS', KEYS[1], 'split') == 1 then
    -- As in matches/choose_id.lua.
    redis.call('ZADD', partition.key('actors'), 0, ARGV[1])
  end
end
if tonumber(ARGV[3]) > tonumber(redis.call('HGET', KEYS[1], 'forgotten_ms') or 0) then
  redis.call('HSET', KEYS[1], 'forgotten_ms', ARGV[3])
end
return 1
