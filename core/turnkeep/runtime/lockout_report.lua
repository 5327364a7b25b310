-- A gateway that has lost some shards reports its connected players, and may get the turn to check the partition.
--
-- Prelude  partition.lua
-- ARGV     the lost shards, '1' if it may begin a lockout, '1' if it wants the turn, how long a report counts in ms,
--          the number of seats that have left, those seats, then the connected seats. A seat is "MATCH PLAYER"
-- Returns  nil if no lockout is recorded for these shards, or else
--          {now, when the first shard was lost, when the lockout began, when the last check began or 0,
--          the scan's cursor if the caller has the turn}
-- Retry    safe

local EXPIRE_AFTER_MS = 5000
-- Time for every gateway to report before the first check.
local FIRST_TURN_AFTER_MS = 400
local TURN_MS = 2000
local FIRST_SEAT = 6

local lockout, connected = partition.key('lockout'), partition.key('connected')
local lost, may_begin, wants_turn, counts_for_ms, left = unpack(ARGV, 1, FIRST_SEAT - 1)

if redis.call('HGET', lockout, 'lost') ~= lost then
  if may_begin ~= '1' then
    return nil
  end
  redis.call('HSET', lockout, 'lost', lost, 'began_ms', partition.now_text, 'checked_ms', 0, 'cursor', 0,
    'turn_ms', partition.now + FIRST_TURN_AFTER_MS)
  -- The gateways' silence began with the loss, seconds ago. The time is kept if further shards are lost.
  redis.call('HSETNX', lockout, 'since_ms', redis.call('HGET', KEYS[1], 'gateway_ms') or partition.now_text)
end

local lapsed_ms = string.format('%.0f', partition.now - tonumber(counts_for_ms))
for i = FIRST_SEAT, #ARGV do
  redis.call('ZADD', connected, i < FIRST_SEAT + tonumber(left) and lapsed_ms or partition.now_text, ARGV[i])
end
redis.call('PEXPIRE', lockout, EXPIRE_AFTER_MS)
redis.call('PEXPIRE', connected, EXPIRE_AFTER_MS)

local since_ms, began_ms, checked_ms, cursor, turn_ms =
  unpack(redis.call('HMGET', lockout, 'since_ms', 'began_ms', 'checked_ms', 'cursor', 'turn_ms'))
-- A sealed partition cannot be checked, and need not be: it has no worker, so none of its clocks run.
if redis.call('HGET', KEYS[1], 'split') == 'sealed' then
  return { partition.now, tonumber(since_ms), tonumber(began_ms), partition.now, false }
end
local has_turn = wants_turn == '1' and tonumber(turn_ms) <= partition.now
if has_turn then
  redis.call('HSET', lockout, 'turn_ms', partition.now + TURN_MS)
end
return { partition.now, tonumber(since_ms), tonumber(began_ms), tonumber(checked_ms), has_turn and cursor }
