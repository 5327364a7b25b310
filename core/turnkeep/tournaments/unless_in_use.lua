-- The prelude of a script that must answer 0, and do nothing, if its tournament is in use or has changed.
--
-- ARGV     begins with its id, and its tip as it was read

local function tournament_key(name)
  return partition.key(name .. ':' .. ARGV[1])
end

local is_busy = redis.call('XLEN', tournament_key('mailbox')) > 0
  or redis.call('ZSCORE', partition.key('timers'), ARGV[1])
if is_busy or redis.call('HGET', tournament_key('match'), 'tip') ~= ARGV[2] then
  return 0
end
