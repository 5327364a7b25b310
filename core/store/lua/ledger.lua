-- The prelude of the scripts that keep a partition's pulse and its ledger of outages, after partition.lua.
-- An outage is a line, "START END REASON".

local ledger = {} -- luacheck: ignore 241

local OUTAGE_GAP_MS = 1000
local PULSE_EVERY_MS = 50
local LEDGER_LENGTH = 1000

local pulse = redis.call('HMGET', KEYS[1], 'worker_ms', 'gateway_ms', 'impaired_ms', 'paused_ms', 'last_outage')
ledger.heard = { worker = tonumber(pulse[1]) or 0, gateway = tonumber(pulse[2]) or 0 }
ledger.paused_ms = tonumber(pulse[4])
ledger.newest = pulse[5] or ''

-- The outage so far, if a 'worker' or a 'gateway' has been silent for long.
function ledger.silence(role)
  local heard = ledger.heard[role]
  if heard > 0 and partition.now - heard > OUTAGE_GAP_MS then
    local is_impaired = role == 'gateway' and (tonumber(pulse[3]) or 0) > heard
    return string.format('%.0f %s %s', heard, partition.now_text, is_impaired and 'storage_down' or 'no_' .. role)
  end
end

-- The outage so far, if an operator has paused the clocks.
function ledger.pause()
  return ledger.paused_ms and string.format('%.0f %s paused', ledger.paused_ms, partition.now_text)
end

function ledger.add(outage)
  redis.call('RPUSH', partition.key('outages'), outage)
  redis.call('LTRIM', partition.key('outages'), -LEDGER_LENGTH, -1)
  redis.call('HSET', KEYS[1], 'last_outage', outage)
  ledger.newest = outage
end

-- Notes that a 'worker' or a 'gateway' is here, which ends its silence.
function ledger.hear(role)
  local silence = ledger.silence(role)
  if silence then
    ledger.add(silence)
  end
  if math.abs(partition.now - ledger.heard[role]) >= PULSE_EVERY_MS then
    ledger.heard[role] = partition.now
    redis.call('HSET', KEYS[1], role .. '_ms', partition.now_text)
  end
end
