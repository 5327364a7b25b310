-- Publish the messages that commits held back, up to a watermark that a barrier has since made durable.
-- A move's path: commit.lua -> a barrier -> this script -> the gateways, which get the match update and the answer.
--
-- Prelude  partition.lua, which takes KEYS and defines `partition`
-- ARGV     lease token, the stream id from which messages are unpublished, the id of the last durable message
-- Returns  {'fenced'} | {'ok', now}
-- Retry    safe, even if delayed: it publishes nothing beyond its own watermark, and gateways ignore a repeat
--
-- It leaves the messages for take.lua to remove, since a write here would make them wait for another fsync.

-- A shorter wait is not worth a write for each move. The owner accounts for it while the actor is cached.
local STORED_WAIT_MS = 20

if not partition.is_leased_to(ARGV[1]) then
  return { 'fenced' }
end

local held = partition.key('held')
local durable = redis.call('XRANGE', held, ARGV[2], ARGV[3])
if #durable == 0 then
  -- The ids went back, in a fail-over to a master that was behind.
  durable = redis.call('XRANGE', held, '-', ARGV[3])
end
for _, entry in ipairs(durable) do
  local channel = entry[2][1]
  redis.call('SPUBLISH', partition.key(channel), entry[2][2])
  -- Timers run from when players can see them.
  if partition.now - tonumber(string.match(entry[1], '%d+')) >= STORED_WAIT_MS then
    local head = partition.key((string.gsub(channel, '^feed:', 'match:')))
    if redis.call('HEXISTS', head, 'committed_ms') == 1 then
      redis.call('HSET', head, 'committed_ms', partition.now_text)
    end
  end
end
return { 'ok', partition.now }
