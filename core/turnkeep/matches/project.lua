-- Apply one partition's outbox events to one target (a player, a board, or the results feed), each event once.
--
-- KEYS     the target's cursors, a key that never exists, and for a player the profile. All edited keys share the slot
-- ARGV     partition, notices to keep, how many of them may be unsolicited, results to keep, an inbox's lifetime in ms,
--          then for each edit, in outbox order:
--          entry id, key, a score | 'remove' | 'notice' | 'unsolicited' | 'append', member
-- Returns  nothing
-- Retry    safe, also from a worker that has lost its lease: events up to the cursor are skipped

if KEYS[3] and redis.call('EXISTS', KEYS[3]) == 0 then
  -- The player was deleted. Remove whatever a request in flight, or a worker of an older release, has written since.
  redis.call('DEL', KEYS[1])
  for i = 6, #ARGV, 4 do
    redis.call('DEL', ARGV[i + 1], ARGV[i + 1] .. ':unasked')
  end
  return
end

local function sender_of(notice)
  -- Quotes inside JSON strings are escaped, so this can match only the notice's own field.
  return string.match(notice, '"by":"([^"]*)"') or ''
end

-- Anyone can cause unsolicited notices. So room for a new one is made from its sender's own earlier ones, or else from
-- those of whoever has sent the most.
local function make_room(inbox, sender, is_over_share)
  local unasked, counts, oldest, chosen = inbox .. ':unasked', {}, {}, nil
  for _, number in ipairs(redis.call('LRANGE', unasked, 0, -2)) do
    local notice = redis.call('ZRANGEBYSCORE', inbox, number, number)[1]
    if not notice then
      redis.call('LREM', unasked, 1, number)
      is_over_share = false
    else
      local by = sender_of(notice)
      counts[by], oldest[by] = (counts[by] or 0) + 1, oldest[by] or number
      chosen = (not chosen or counts[by] > counts[chosen]) and by or chosen
    end
  end
  local is_full = redis.call('ZCARD', inbox) > tonumber(ARGV[2])
  if is_over_share or (is_full and (oldest[sender] or (counts[chosen] or 0) > 1)) then
    local number = oldest[sender] or oldest[chosen]
    redis.call('LREM', unasked, 1, number)
    redis.call('ZREMRANGEBYSCORE', inbox, number, number)
  end
end

local cursor = redis.call('HGET', KEYS[1], ARGV[1]) or '0-0'
if cursor == '0-0' then
  -- trim_lists.lua puts this in place of old cursors.
  cursor = redis.call('HGET', KEYS[1], 'floor') or cursor
end
local newest = ARGV[#ARGV - 3]
if not is_after(newest, cursor) then
  return
end

-- Over maxmemory Redis can refuse only a script's first write, so the edits are all or nothing.
redis.call('HSET', KEYS[1], ARGV[1], newest)
for i = 6, #ARGV, 4 do
  local key, action, member = ARGV[i + 1], ARGV[i + 2], ARGV[i + 3]
  if is_after(ARGV[i], cursor) then
    if action == 'remove' then
      redis.call('ZREM', key, member)
    elseif action == 'append' then
      local id = string.format('%.0f-0', redis.call('HINCRBY', KEYS[1], 'appended', 1))
      redis.call('XADD', key, 'MAXLEN', '~', ARGV[4], id, 'result', member)
    elseif action == 'notice' or action == 'unsolicited' then
      local number = redis.call('HINCRBY', KEYS[1], 'notices', 1)
      redis.call('ZADD', key, number, string.format('%.0f ', number) .. member)
      if action == 'unsolicited' then
        make_room(key, sender_of(member), redis.call('RPUSH', key .. ':unasked', number) > tonumber(ARGV[3]))
      end
      redis.call('ZREMRANGEBYRANK', key, 0, -tonumber(ARGV[2]) - 1)
      redis.call('PEXPIRE', key, ARGV[5])
      redis.call('PEXPIRE', key .. ':unasked', ARGV[5])
      redis.call('SPUBLISH', key, '')
    else
      redis.call('ZADD', key, action, member)
      if string.sub(key, -#'}:matches') == '}:matches' then
        redis.call('SPUBLISH', key, '')
      end
    end
  end
end
