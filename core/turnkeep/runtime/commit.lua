-- Store what a batch of one partition's actors did, and only then publish it.
-- Every check precedes the first write: Redis does not roll a script back.
-- A move's path: commit.py -> this script -> a barrier -> publish.lua. With no barrier, this script publishes.
--
-- Prelude  partition.lua, which takes KEYS and defines `partition`
-- ARGV     lease token, the batch as JSON (`_PackedBatch` in commit.py describes each field), then its payloads.
--          Payloads stay opaque to Lua: the JSON refers to them by span, {first, last}, of their indexes in ARGV
-- Returns  {'fenced'} | {'stale'} | {'ok', now, number of actors still ready, id of its last held message or ''}
-- Retry    never: if a commit's outcome is unknown, the caller takes the envelopes again

local EXPIRE_AFTER_MS = 3600 * 1000
local LOG_OUTLIVES_HEAD_MS = 1000

local call = redis.call
local heads, logs, mailboxes = partition.key('match:'), partition.key('log:'), partition.key('mailbox:')

-- 1. Check that the caller still owns the partition, and that no actor has changed since it was read.

if not partition.is_leased_to(ARGV[1]) then
  return { 'fenced' }
end
local batch = cjson.decode(ARGV[2])
for _, write in ipairs(batch.writes) do
  if partition.tip_in(heads .. write.actor) ~= write.expected_tip then
    return { 'stale' }
  end
end

-- 2. For each actor: store its changes, set its timer, and remove the envelopes that it handled.

local ready, timers = partition.key('ready'), partition.key('timers')
local held = batch.holds_messages and partition.key('held')
local deadlines, drained, damaged, last_held = {}, {}, nil, ''

local function payloads(span)
  return unpack(ARGV, span[1], span[2])
end

local function publish(channel, message)
  if held then
    last_held = call('XADD', held, '*', channel, message)
  else
    call('SPUBLISH', partition.key(channel), message)
  end
end

local function store(write, head, log)
  local record, state = payloads(write.head)
  call('HSET', head, 'tip', write.tip, 'committed_ms', partition.now_text, 'record', record, 'state', state,
    payloads(write.updates))
  if write.replaces_log then
    call('DEL', log)
  end
  if write.log[1] <= write.log[2] and not partition.try('RPUSH', log, payloads(write.log)) then
    damaged = log
  elseif write.drops_log_items then
    call('LTRIM', log, write.drops_log_items, -1)
  end
  if write.edits then
    for _, edit in ipairs(write.edits) do
      local key = partition.key(ARGV[edit[1] + 1])
      if not partition.try(ARGV[edit[1]], key, unpack(ARGV, edit[1] + 2, edit[2])) then
        damaged = key
      end
    end
  end
  for i = write.updates[1], write.updates[2], 2 do
    publish('feed:' .. write.actor, ARGV[i + 1])
  end

  if write.dropped_updates then
    call('HDEL', head, unpack(write.dropped_updates))
  end
  if write.ending == 'compact' then
    call('ZADD', partition.key('ended'), partition.now_text, write.actor)
  elseif write.ending == 'expire' then
    -- Not deleted at once, so that a command which is sent again is still recognized.
    call('PEXPIRE', head, EXPIRE_AFTER_MS)
    call('PEXPIRE', log, EXPIRE_AFTER_MS + LOG_OUTLIVES_HEAD_MS)
  end
end

for _, write in ipairs(batch.writes) do
  local actor = write.actor
  local head, log, mailbox = heads .. actor, logs .. actor, mailboxes .. actor

  if write.ending == 'delete' then
    call('DEL', head, log)
  elseif write.log then
    store(write, head, log)
  end

  if write.parked_ms then
    partition.try('HSETNX', head, 'parked_ms', write.parked_ms)
    call('SADD', partition.key('parked'), actor)
  elseif write.health then
    call(write.health == 'stuck' and 'SADD' or 'SREM', partition.key('stuck'), actor)
    call('HDEL', head, 'parked_ms')
    call('SREM', partition.key('parked'), actor)
  end
  if write.running_change then
    call('HINCRBY', partition.key('running'), write.rules, write.running_change)
  end
  if write.left_rules then
    call('HINCRBY', partition.key('running'), write.left_rules, -1)
  end

  if write.wake_ms then
    deadlines[#deadlines + 1] = write.wake_ms
    deadlines[#deadlines + 1] = actor
  else
    call('ZREM', timers, actor)
  end

  call('XTRIM', mailbox, 'MINID', write.keep_from)
  if call('XLEN', mailbox) > 0 then
    -- To the back of the queue, so that a busy actor cannot starve the others.
    call('ZADD', ready, partition.now + 1, actor)
  else
    drained[#drained + 1] = actor
    if write.ending or write.tip == '' then
      call('DEL', mailbox)
    end
  end
end
if #deadlines > 0 then
  call('ZADD', timers, unpack(deadlines))
end
if #drained > 0 then
  call('ZREM', ready, unpack(drained))
end

-- 3. Queue the outbox events, and answer the senders.

for i = batch.events[1], batch.events[2] do
  call('XADD', partition.key('outbox'), '*', 'fact', ARGV[i])
end
for i = batch.answers[1], batch.answers[2], 2 do
  publish('answers:' .. ARGV[i], ARGV[i + 1])
end

-- Reported last, so that the rest of the batch is stored in full.
if damaged then
  return redis.error_reply('WRONGTYPE ' .. damaged .. ' has the wrong type')
end

return { 'ok', partition.now, call('ZCARD', ready), last_held }
