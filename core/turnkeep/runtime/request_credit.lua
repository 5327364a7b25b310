-- Send actors a tick, so that they apply their outage credit now instead of at their next input.
--
-- ARGV     'now' | 'last', behind all other work; the mailbox length from which an actor is skipped; then the actor ids
-- Returns  nothing
-- Retry    safe: an actor that is owed nothing does nothing

-- Crediting every watched match can take a worker many seconds. Moves must not wait for that. Nor must it count as
-- being behind, or each outage would cause the next. Any other envelope brings its actor forward.
local LAST_AFTER_MS = 3600 * 1000

local ready_ms = ARGV[1] == 'last' and string.format('%.0f', partition.now + LAST_AFTER_MS) or nil
for i = 3, #ARGV do
  local actor = ARGV[i]
  local has_timers = redis.call('ZSCORE', partition.key('timers'), actor)
  if has_timers and redis.call('XLEN', partition.key('mailbox:' .. actor)) < tonumber(ARGV[2]) then
    partition.signal(actor, 'tick 0', ready_ms)
  end
end
redis.call('SPUBLISH', partition.key('wake'), '')
