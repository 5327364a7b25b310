-- The prelude of every script that writes in a partition, after clock.lua. docs/reference/keys.md describes each key.
--
-- KEYS[1]  the partition's heartbeats
-- KEYS[2]  a key that never exists. While the slot migrates, it makes both nodes refuse the script
--          before its first write, so the script may safely name other keys of the slot by itself.

local partition = {} -- luacheck: ignore 241

local base = string.sub(KEYS[2], 1, -#'absent' - 1)
partition.now = now
-- Redis formats a number each time it is passed to a command, and formatting a float takes as long as a command.
partition.now_text = time[1] .. string.sub('00000' .. time[2], -6, -4)

function partition.key(name)
  return base .. name
end

-- Runs a command on one actor's key. Returns nil if the key has the wrong type, so that the other actors can go on.
function partition.try(...)
  local reply = redis.pcall(...)
  if type(reply) ~= 'table' or not reply.err then
    return reply
  elseif not string.find(reply.err, 'WRONGTYPE', 1, true) then
    error(reply)
  end
  return nil
end

-- Returns '' if the actor does not exist.
function partition.tip_in(head)
  local tip = partition.try('HGET', head, 'tip')
  return tip == nil and 'damaged' or tip or ''
end

-- Queues a signal for an actor, even if its mailbox is full. A later `ready_ms` than now defers it (credit.py).
function partition.signal(actor, text, ready_ms)
  if partition.try('XADD', base .. 'mailbox:' .. actor, '*', 'signal', text, 'params', '') then
    redis.call('ZADD', base .. 'ready', 'LT', ready_ms or partition.now_text, actor)
  end
end

function partition.is_leased_to(token)
  return redis.call('GET', base .. 'lease') == token
end
