-- Put commands into their matches' mailboxes, mark the matches ready, and wake the partition's owner.
--
-- ARGV     mailbox limit, then
--          for each command: match, player, '1' if it creates the match, mail, params
-- Returns  for each command, 'queued' | 'unknown_match' | 'mailbox_full'
-- Retry    a repeat queues the commands again, and the worker knows them by their ids

local UNPACK_LIMIT = 4000

local limit = tonumber(ARGV[1])
local results = {}
local mailboxes, heads = partition.key('mailbox:'), partition.key('match:')
local now_ready = {}

local function has_room(mailbox, head, player)
  local waiting = redis.call('XLEN', mailbox)
  if waiting < limit / 2 then
    return true
  end
  -- The second half is kept for those who play, so that strangers cannot crowd a move out.
  return waiting < limit and string.find(redis.call('HGET', head, 'record') or '', player, 1, true) ~= nil
end

for i = 2, #ARGV, 5 do
  local match = ARGV[i]
  local mailbox, head = mailboxes .. match, heads .. match
  local result = 'queued'
  if not has_room(mailbox, head, ARGV[i + 1]) then
    result = 'mailbox_full'
  -- A match with a mailbox exists, or is about to, which spares most commands a look at its head.
  elseif not redis.call('XADD', mailbox, 'NOMKSTREAM', '*', 'mail', ARGV[i + 3], 'params', ARGV[i + 4]) then
    if ARGV[i + 2] == '1' or redis.call('EXISTS', head) == 1 then
      redis.call('XADD', mailbox, '*', 'mail', ARGV[i + 3], 'params', ARGV[i + 4])
    else
      result = 'unknown_match'
    end
  end
  if result == 'queued' then
    now_ready[#now_ready + 1] = partition.now_text
    now_ready[#now_ready + 1] = match
  end
  results[#results + 1] = result
end

if #now_ready > 0 then
  local ready = partition.key('ready')
  -- An owner with ready matches comes back by itself.
  if redis.call('EXISTS', ready) == 0 then
    redis.call('SPUBLISH', partition.key('wake'), '')
  end
  for i = 1, #now_ready, UNPACK_LIMIT do
    redis.call('ZADD', ready, 'NX', unpack(now_ready, i, math.min(i + UNPACK_LIMIT - 1, #now_ready)))
  end
end
return results
