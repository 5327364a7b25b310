-- Store what a batch of one partition's matches did, and only then tell anyone.
-- Every check precedes the first write: Redis does not roll a script back.
--
-- ARGV     lease token, frames to keep, number of matches, number of facts,
--          '1' to hold all messages back for announce.lua; then
--          for each match: id, expected tip, first stream id to keep, wake time or '', tip, record, state,
--              'ended' | 'erased' if it ended with memos | 'deleted' | for a pool 'rewritten' or 'emptied' | '',
--              number of log items, number of bulletins,
--              'well' | 'stuck' | since when it is parked | '' for no change, its game and version,
--              what to add to that version's count of running matches, the items, the bulletins;
--          the facts for the outbox; and pairs of a gateway and its answers
-- Returns  {'fenced'} | {'stale'} | {'ok', now, number of matches still ready, the id of the last held message}
-- Retry    never: after a doubtful commit the caller takes the mail again

local FIXED_ARGS = 13
local ENDED_KEEP_MS = 3600 * 1000
local LOG_OUTLIVES_HEAD_MS = 1000
local FRAMES_BETWEEN_TRIMS = 4

local most_frames = tonumber(ARGV[2]) + FRAMES_BETWEEN_TRIMS

if not partition.is_leased_to(ARGV[1]) then
  return { 'fenced' }
end

local starts, cursor = {}, 6
for n = 1, tonumber(ARGV[3]) do
  if (redis.call('HGET', partition.key('match:' .. ARGV[cursor]), 'tip') or '') ~= ARGV[cursor + 1] then
    return { 'stale' }
  end
  starts[n] = cursor
  cursor = cursor + FIXED_ARGS + tonumber(ARGV[cursor + 8]) + tonumber(ARGV[cursor + 9])
end

local ready, timers = partition.key('ready'), partition.key('timers')
local deadlines, emptied = {}, {}
local held = ARGV[5] == '1' and partition.key('held')

local function tell(channel, message)
  if held then
    redis.call('XADD', held, '*', channel, message)
  else
    redis.call('SPUBLISH', partition.key(channel), message)
  end
end

for _, i in ipairs(starts) do
  local match, wake_ms, tip, fate = ARGV[i], ARGV[i + 3], ARGV[i + 4], ARGV[i + 7]
  local ended = fate ~= '' and fate ~= 'rewritten'
  local first_item = i + FIXED_ARGS
  local first_bulletin = first_item + tonumber(ARGV[i + 8])
  local last_bulletin = first_bulletin + tonumber(ARGV[i + 9]) - 1

  if fate == 'emptied' then
    redis.call('DEL', partition.key('match:' .. match), partition.key('log:' .. match))
  elseif first_bulletin > first_item then
    redis.call('HSET', partition.key('match:' .. match),
      'tip', tip, 'committed_ms', partition.now_text, 'record', ARGV[i + 5], 'state', ARGV[i + 6])
    if fate == 'rewritten' then
      redis.call('DEL', partition.key('log:' .. match))
    end
    redis.call('RPUSH', partition.key('log:' .. match), unpack(ARGV, first_item, first_bulletin - 1))
    if fate == 'deleted' then
      -- It lingers so that a command which is sent again is still known.
      redis.call('PEXPIRE', partition.key('match:' .. match), ENDED_KEEP_MS)
      redis.call('PEXPIRE', partition.key('log:' .. match), ENDED_KEEP_MS + LOG_OUTLIVES_HEAD_MS)
    elseif ended then
      redis.call('ZADD', partition.key('ended'), partition.now_text, match)
    end
  end

  if last_bulletin >= first_bulletin then
    local frames = partition.key('frames:' .. match)
    if redis.call('RPUSH', frames, unpack(ARGV, first_bulletin, last_bulletin)) > most_frames then
      redis.call('LTRIM', frames, '-' .. ARGV[2], '-1')
    end
    if fate == 'erased' or fate == 'deleted' then
      redis.call('LTRIM', frames, '-1', '-1')
    end
    if ended then
      redis.call('PEXPIRE', frames, ENDED_KEEP_MS)
    end
    for b = first_bulletin, last_bulletin do
      tell('feed:' .. match, ARGV[b])
    end
  end

  local health = ARGV[i + 10]
  if health == 'well' or health == 'stuck' then
    redis.call(health == 'well' and 'SREM' or 'SADD', partition.key('stuck'), match)
    redis.call('HDEL', partition.key('match:' .. match), 'parked_ms')
    redis.call('SREM', partition.key('parked'), match)
  elseif health ~= '' then
    redis.call('HSETNX', partition.key('match:' .. match), 'parked_ms', health)
    redis.call('SADD', partition.key('parked'), match)
  end

  if ARGV[i + 12] ~= '0' then
    redis.call('HINCRBY', partition.key('running'), ARGV[i + 11], ARGV[i + 12])
  end

  if wake_ms == '' then
    redis.call('ZREM', timers, match)
  else
    deadlines[#deadlines + 1] = wake_ms
    deadlines[#deadlines + 1] = match
  end

  local mailbox = partition.key('mailbox:' .. match)
  redis.call('XTRIM', mailbox, 'MINID', ARGV[i + 2])
  if redis.call('XLEN', mailbox) > 0 then
    -- To the back of the queue, so that a busy match cannot starve the others.
    redis.call('ZADD', ready, partition.now + 1, match)
  else
    emptied[#emptied + 1] = match
    if ended or tip == '' then
      redis.call('DEL', mailbox)
    end
  end
end

if #deadlines > 0 then
  redis.call('ZADD', timers, unpack(deadlines))
end
if #emptied > 0 then
  redis.call('ZREM', ready, unpack(emptied))
end

for _ = 1, tonumber(ARGV[4]) do
  redis.call('XADD', partition.key('outbox'), '*', 'fact', ARGV[cursor])
  cursor = cursor + 1
end

for i = cursor, #ARGV, 2 do
  tell('answers:' .. ARGV[i], ARGV[i + 1])
end

local last_held = held and redis.call('XREVRANGE', held, '+', '-', 'COUNT', 1)[1]
return { 'ok', partition.now, redis.call('ZCARD', ready), last_held and last_held[1] or '' }
