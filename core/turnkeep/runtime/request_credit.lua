-- Send actors a tick, so that they apply their outage credit now instead of at their next input.
--
-- ARGV     the mailbox length from which an actor is skipped, 0 or by how many ms to defer; then the actor ids
-- Returns  nothing
-- Retry    safe: an actor that is owed nothing does nothing

local deferred_ms = tonumber(ARGV[2])

for i = 3, #ARGV do
  local actor = ARGV[i]
  local due_ms = tonumber(redis.call('ZSCORE', partition.key('timers'), actor))
  if due_ms and redis.call('XLEN', partition.key('mailbox:' .. actor)) < tonumber(ARGV[1]) then
    -- Of the deferred actors, those with the least time left go first.
    local ready_ms = deferred_ms > 0 and math.max(due_ms, partition.now) + deferred_ms or partition.now
    partition.signal(actor, 'tick 0', string.format('%.0f', ready_ms))
  end
end
redis.call('SPUBLISH', partition.key('wake'), '')
