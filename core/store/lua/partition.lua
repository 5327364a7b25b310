-- The prelude of every script that writes in a partition, after clock.lua. docs/keys.md describes each key.
--
-- KEYS[1]  the partition's pulse
-- KEYS[2]  a key that never exists. While the slot migrates, it makes both nodes refuse the script
--          before its first write, so the script may safely name other keys of the slot by itself.

local partition = {} -- luacheck: ignore 241

local OUTAGE_GAP_MS = 1000
local PULSE_EVERY_MS = 50
local LEDGER_LENGTH = 1000

local base = string.sub(KEYS[2], 1, -#'absent' - 1)
partition.now = now
-- Redis formats a number anew each time that it is passed to a command.
partition.now_text = string.format('%.0f', partition.now)

function partition.key(name)
  return base .. name
end

-- Puts word from the runtime itself into a match's mailbox, whatever the mailbox's limit.
function partition.signal(match, text)
  redis.call('XADD', base .. 'mailbox:' .. match, '*', 'signal', text, 'params', '')
  redis.call('ZADD', base .. 'ready', 'NX', partition.now_text, match)
end

function partition.is_leased_to(token)
  return redis.call('GET', base .. 'lease') == token
end

-- Notes that a 'worker' or a 'gateway' is here. A long silence before that goes into the ledger.
-- Returns when each was last heard, and the ledger's newest line.
function partition.pulse(role)
  local pulse = redis.call('HMGET', KEYS[1], 'worker_ms', 'gateway_ms', 'last_outage')
  local heard = { worker = tonumber(pulse[1]) or 0, gateway = tonumber(pulse[2]) or 0 }
  local last_outage = pulse[3] or ''
  local silence = partition.now - heard[role]
  if heard[role] > 0 and silence > OUTAGE_GAP_MS then
    last_outage = string.format('%.0f %.0f no_%s', heard[role], partition.now, role)
    redis.call('RPUSH', base .. 'outages', last_outage)
    redis.call('LTRIM', base .. 'outages', -LEDGER_LENGTH, -1)
    redis.call('HSET', KEYS[1], 'last_outage', last_outage)
  end
  if math.abs(silence) >= PULSE_EVERY_MS then
    heard[role] = partition.now
    redis.call('HSET', KEYS[1], role .. '_ms', partition.now)
  end
  return heard, last_outage
end
