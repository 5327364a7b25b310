-- Delete an ended tournament's entrants, pairings and standings, which the archive has, unless it is in use.
--
-- ARGV     its id, its tip as it was read, a new tip, the `seq` of the archive's copy
-- Returns  1, or 0 if nothing was done
-- Retry    a repeat answers 0

local function key(name)
  return partition.key(name .. ':' .. ARGV[1])
end

local is_busy = redis.call('XLEN', key('mailbox')) > 0 or redis.call('ZSCORE', partition.key('timers'), ARGV[1])
if is_busy or redis.call('HGET', key('match'), 'tip') ~= ARGV[2] then
  return 0
end
-- Even an empty mailbox takes 400 bytes.
redis.call('UNLINK', key('entrants'), key('pairings'), key('standings'), key('mailbox'))
-- The new tip makes a worker load it again.
redis.call('HSET', key('match'), 'tip', ARGV[3], 'archived', ARGV[4])
return 1
