-- Queue signals for due timers and expired presence, then read the mailboxes of the actors that have waited longest.
-- Envelopes stay in their mailboxes until commit.lua removes them.
-- A move comes this way only if its partition was busy. Otherwise submit.lua sends it with the wake-up.
--
-- Prelude  partition.lua, which takes KEYS and defines `partition`, and outage_log.lua
-- ARGV     lease token, most actors, most envelopes for a match and for another actor,
--          most deferred actors, the ms ahead beyond which a score is one of theirs (credit.py),
--          the newest outage that the caller has,
--          ms without a socket after which a player is away, the stream id from which held messages are unpublished
-- Returns  {'fenced'} | {'ok', now, the outage log or nil if unchanged, ongoing outages,
--          the id of the last unpublished message or '', envelopes, the time up to which timers may fire}
--          envelopes is flat, five items each: actor id or '' if same as the last, tip or '', stream id, header, params
-- Retry    safe

local token, most_actors, most_for_match, most_for_other, most_deferred, deferred_beyond_ms,
  known_outage, away_after_ms, unpublished_from = unpack(ARGV)

if not partition.is_leased_to(token) then
  return { 'fenced' }
end

outage_log.mark_served('worker', partition.now)
local ready, timers = partition.key('ready'), partition.key('timers')

local horizon = outage_log.horizon()
for _, actor in ipairs(redis.call('ZRANGEBYSCORE', timers, '-inf', horizon - 1, 'LIMIT', 0, most_actors)) do
  partition.signal(actor, string.format('tick %.0f', horizon))
  redis.call('ZREM', timers, actor)
end

-- After an outage, players get the usual time to reconnect.
local last_outage_end_ms = tonumber(string.match(outage_log.newest, ' (%d+) ')) or 0
if last_outage_end_ms + tonumber(away_after_ms) < horizon then
  local presence = partition.key('presence')
  for _, seat in ipairs(redis.call('ZRANGEBYSCORE', presence, '-inf', horizon - 1, 'LIMIT', 0, most_actors)) do
    local actor, player = string.match(seat, '(%S+) (%S+)')
    partition.signal(actor, 'away ' .. player)
    redis.call('ZREM', presence, seat)
  end
end

local mailboxes, heads = partition.key('mailbox:'), partition.key('match:')
local envelopes, size = {}, 0
local waiting = redis.call('ZCOUNT', ready, '-inf', string.format('%.0f', partition.now + deferred_beyond_ms))
for _, actor in ipairs(redis.call('ZRANGE', ready, 0, math.min(most_actors, waiting + most_deferred) - 1)) do
  -- Only a match's id has no hyphen.
  local most_envelopes = string.find(actor, '-', 1, true) and most_for_other or most_for_match
  local entries = partition.try('XRANGE', mailboxes .. actor, '-', '+', 'COUNT', most_envelopes) or {}
  if #entries == 0 then
    redis.call('ZREM', ready, actor)
  else
    local tip = partition.tip_in(heads .. actor)
    for n, entry in ipairs(entries) do
      envelopes[size + 1], envelopes[size + 2] = n == 1 and actor or '', tip
      envelopes[size + 3], envelopes[size + 4], envelopes[size + 5] = entry[1], entry[2][2], entry[2][4]
      size = size + 5
    end
  end
end

-- Trimmed and never deleted, so that its ids cannot repeat.
redis.call('XTRIM', partition.key('held'), 'MINID', unpublished_from)
local unpublished = redis.call('XREVRANGE', partition.key('held'), '+', '-', 'COUNT', 1)[1]

local outages, ongoing = outage_log.unless_known(known_outage), outage_log.ongoing('gateway')
return { 'ok', partition.now, outages, ongoing, unpublished and unpublished[1] or '', envelopes, horizon }
