-- Append envelopes to their actors' mailboxes, mark those actors ready, and wake the partition's owner.
-- A move's path: mailbox.py -> this script -> the wake-up, or take.lua if the partition is busy -> loop.py.
--
-- Prelude  partition.lua, which takes KEYS and defines `partition`, and outage_log.lua
-- ARGV     the mailbox limit, how much of it is reserved for members;
--          then for each envelope: actor id, header, params, and if it may create the actor, when its id was unused
-- Returns  for each envelope that was not queued: {its index from 0, 'unknown' | 'full' | 'damaged' | 'stale'}
-- Retry    a repeat queues the envelopes again, and the actor recognizes them by their command ids

local FIRST, PER_ENVELOPE = 3, 4
local UNPACK_LIMIT = 4000
local MOST_IN_A_WAKE_UP = 64

if outage_log.split_stage == 'sealed' then
  return { err = 'SEALED the partition is being split' }
end

local mailboxes, heads, ready = partition.key('mailbox:'), partition.key('match:'), partition.key('ready')

-- Mark the whole batch ready at once. `append` unmarks an actor that turns out not to exist.
local scored = {}
for i = FIRST, #ARGV, PER_ENVELOPE do
  scored[#scored + 1] = partition.now_text
  scored[#scored + 1] = ARGV[i]
end
local count, newly_ready = #scored / 2, 0
local was_idle = redis.call('EXISTS', ready) == 0
for i = 1, #scored, UNPACK_LIMIT do
  local last = math.min(i + UNPACK_LIMIT - 1, #scored)
  newly_ready = newly_ready + redis.call('ZADD', ready, 'LT', unpack(scored, i, last))
end

local function has_room(actor, header)
  local waiting, limit = partition.try('XLEN', mailboxes .. actor) or 0, tonumber(ARGV[1])
  if waiting < limit - tonumber(ARGV[2]) then
    return true
  end
  -- Quotes inside JSON strings are escaped, so this can match only the header's own field.
  local sender = string.match(header, '"player":"([^"]*)"') or ''
  return waiting < limit and string.find(partition.try('HGET', heads .. actor, 'record') or '', sender, 1, true) ~= nil
end

-- If a match that ended since then has been forgotten, it may have had this id. Only the archive could say.
local function is_still_unused(unused_ms)
  return unused_ms ~= '' and tonumber(unused_ms) > tonumber(redis.call('HGET', KEYS[1], 'forgotten_ms') or -1)
end

-- Returns the envelope's stream id, or else nil and the reason.
local function append(actor, header, params, unused_ms)
  -- An actor that was not ready had an empty mailbox.
  if newly_ready < count and not has_room(actor, header) then
    return nil, 'full'
  end
  -- An actor with a mailbox exists or is about to, so most envelopes need no further check.
  local queued = partition.try('XADD', mailboxes .. actor, 'NOMKSTREAM', '*', 'mail', header, 'params', params)
  if queued then
    return queued
  elseif queued == false and (is_still_unused(unused_ms) or redis.call('EXISTS', heads .. actor) == 1) then
    queued = redis.call('XADD', mailboxes .. actor, '*', 'mail', header, 'params', params)
    -- An earlier envelope of this batch may have unmarked it.
    redis.call('ZADD', ready, 'NX', partition.now_text, actor)
    return queued
  end
  redis.call('ZREM', ready, actor)
  return nil, queued == nil and 'damaged' or unused_ms ~= '' and 'stale' or 'unknown'
end

local refused, stream_ids = {}, {}
for i = FIRST, #ARGV, PER_ENVELOPE do
  local stream_id, reason = append(ARGV[i], ARGV[i + 1], ARGV[i + 2], ARGV[i + 3])
  stream_ids[#stream_ids + 1] = stream_id
  if reason then
    refused[#refused + 1] = { (i - FIRST) / PER_ENVELOPE, reason }
  elseif outage_log.split_stage then
    -- The partition is about to be split, and the scan for its actors could miss a new one.
    redis.call('ZADD', partition.key('actors'), 0, ARGV[i])
  end
end

-- In a partition that was idle, these envelopes are all that take.lua would find. `taken_from` in commit.py reads this.
local function wake_up()
  if #refused > 0 or newly_ready < count or count > MOST_IN_A_WAKE_UP or outage_log.ongoing('gateway', 'worker')[1] then
    return ''
  end
  local parts = { count, partition.now_text, string.format('%.0f', outage_log.horizon()), outage_log.newest }
  for n, stream_id in ipairs(stream_ids) do
    local i, size = FIRST + (n - 1) * PER_ENVELOPE, #parts
    parts[size + 1], parts[size + 2], parts[size + 3] = ARGV[i], partition.tip_in(heads .. ARGV[i]), stream_id
    parts[size + 4], parts[size + 5] = ARGV[i + 1], ARGV[i + 2]
  end
  return table.concat(parts, '\0')
end

-- An owner that already has ready actors starts another round without being woken.
if was_idle and #refused < count then
  redis.call('SPUBLISH', partition.key('wake'), wake_up())
end
return refused
