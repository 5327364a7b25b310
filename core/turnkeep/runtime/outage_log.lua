-- The prelude of the scripts that record heartbeats (in KEYS[1]) and the outage log, after partition.lua.
-- An outage is a line, "START END REASON". A role is 'worker' or 'gateway' in a partition, and 'job_runner' in {jobs}.

local outage_log = {} -- luacheck: ignore 241

local OUTAGE_GAP_MS = 1000
local WRITE_EVERY_MS = 50
local MOST_OUTAGES = 1000

local stored = redis.call('HMGET', KEYS[1], 'worker_ms', 'gateway_ms', 'job_runner_ms',
  'impaired_ms', 'overloaded_ms', 'paused_ms', 'resumed_ms', 'last_outage', 'abandoned_ms', 'split')
-- Up to when each role is known to have served.
outage_log.served_ms = {
  worker = tonumber(stored[1]) or 0, gateway = tonumber(stored[2]) or 0, job_runner = tonumber(stored[3]) or 0,
}
outage_log.paused_ms, outage_log.resumed_ms = tonumber(stored[6]), tonumber(stored[7]) or 0
outage_log.newest = stored[8] or ''
-- How far the partition is towards being split. It is read here, where it costs submit.lua no call.
outage_log.split_stage = stored[10]

local function reason_for(role)
  if role == 'gateway' and (tonumber(stored[4]) or 0) > outage_log.served_ms.gateway then
    return 'storage_down'
  elseif role == 'gateway' and (tonumber(stored[5]) or 0) > outage_log.served_ms.gateway then
    return 'overloaded'
  end
  return 'no_' .. role
end

-- The outage so far, if a role has sent no heartbeat for too long. A dead owner's counts however short it is.
function outage_log.silence(role)
  local served_ms = outage_log.served_ms[role]
  local has_died = role == 'worker' and (tonumber(stored[9]) or 0) > served_ms
  if served_ms > 0 and (has_died or partition.now - served_ms > OUTAGE_GAP_MS) then
    return string.format('%.0f %s %s', served_ms, partition.now_text, reason_for(role))
  end
end

-- The outage so far, if an operator has paused the clocks.
function outage_log.pause()
  return outage_log.paused_ms and string.format('%.0f %s paused', outage_log.paused_ms, partition.now_text)
end

-- The ongoing outages: a pause, and the silences of the given roles.
function outage_log.ongoing(...)
  local lines = { outage_log.pause() }
  for _, role in ipairs({ ... }) do
    lines[#lines + 1] = outage_log.silence(role)
  end
  return lines
end

-- No timer fires past the time that all gateways have served: a move may be in transit, or an outage may have begun.
function outage_log.horizon()
  return math.min(partition.now, outage_log.served_ms.gateway, outage_log.paused_ms or partition.now)
end

-- The outages that have ended, or false if the caller has the newest already.
function outage_log.unless_known(newest)
  return outage_log.newest ~= newest and redis.call('LRANGE', partition.key('outages'), 0, -1)
end

-- Makes room by merging the shortest outage into the next. The oldest cannot go: an idle actor may be owed it.
local function merge_shortest(key)
  local lines, spans, at = redis.call('LRANGE', key, 0, -2), {}, 1
  for n, line in ipairs(lines) do
    local from, to, reason = string.match(line, '(%d+) (%d+) (%S+)')
    spans[n] = { from = tonumber(from), to = tonumber(to), length = to - from, reason = reason }
    if n < #lines and spans[n].length < spans[at].length then
      at = n
    end
  end
  local first, second = spans[at], spans[at + 1]
  local to = math.max(first.to, second.to)
  local from = math.max(math.min(first.from, second.from), to - first.length - second.length)
  redis.call('LSET', key, at, string.format('%.0f %.0f %s', from, to, second.reason))
  redis.call('LREM', key, 1, lines[at])
end

function outage_log.add(outage)
  if redis.call('RPUSH', partition.key('outages'), outage) > MOST_OUTAGES then
    merge_shortest(partition.key('outages'))
  end
  redis.call('HSET', KEYS[1], 'last_outage', outage)
  outage_log.newest = outage
end

-- If the role has never sent a heartbeat, counts its silence from now.
function outage_log.expect(role)
  if outage_log.served_ms[role] == 0 then
    outage_log.served_ms[role] = partition.now
    redis.call('HSET', KEYS[1], role .. '_ms', partition.now_text)
  end
end

-- Records that a role has served up to a time. A silence ends only once the role has nearly caught up.
function outage_log.mark_served(role, until_ms)
  local served_ms, silence = outage_log.served_ms[role], outage_log.silence(role)
  if silence then
    if partition.now - until_ms > OUTAGE_GAP_MS / 2 then
      return
    end
    outage_log.add(silence)
    until_ms = partition.now
    if role == 'worker' and stored[9] then
      stored[9] = false
      redis.call('HDEL', KEYS[1], 'abandoned_ms')
    end
  end
  -- A new master's clock may be behind the old one's.
  if silence or until_ms - served_ms >= WRITE_EVERY_MS or served_ms - partition.now >= WRITE_EVERY_MS then
    outage_log.served_ms[role] = until_ms
    redis.call('HSET', KEYS[1], role .. '_ms', string.format('%.0f', until_ms))
  end
end
