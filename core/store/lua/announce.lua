-- Publish what commits held back, up to a watermark that a barrier has since made safe.
--
-- ARGV     lease token, the stream id of the last message that is safe
-- Returns  {'fenced'} | {'ok'}
-- Retry    safe, also late: it passes nothing beyond its own watermark

if not partition.is_leased_to(ARGV[1]) then
  return { 'fenced' }
end

local held = partition.key('held')
local safe = redis.call('XRANGE', held, '-', ARGV[2])
-- Trimmed and never deleted, so that its ids cannot repeat.
local ms, count = string.match(ARGV[2], '(%d+)-(%d+)')
redis.call('XTRIM', held, 'MINID', string.format('%s-%.0f', ms, count + 1))
for _, entry in ipairs(safe) do
  redis.call('SPUBLISH', partition.key(entry[2][1]), entry[2][2])
end
return { 'ok' }
