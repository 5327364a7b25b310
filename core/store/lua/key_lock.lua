-- Bind a session key to one match. A call reserves the lock before it is submitted, and then confirms or releases.
-- A call whose outcome is never learnt keeps its reservation until it is sent again, since it may have been applied.
--
-- KEYS     the lock, a key that never exists
-- ARGV     'reserve' | 'confirm' | 'release', match, a mark of the call
-- Returns  {'gone'} | {'elsewhere', match} | {'bound'} | {'reserved'} | {'free'}
-- Retry    safe

local MOST_FIELDS = 64

local action, match, call = ARGV[1], ARGV[2], 'call:' .. ARGV[3]
local lock = redis.call('HMGET', KEYS[1], 'digest', 'match', 'bound')

if not lock[1] then
  return { 'gone' }
elseif lock[2] and lock[2] ~= match then
  return { 'elsewhere', lock[2] }
elseif lock[3] then
  return { 'bound' }
end

local function calls()
  local found = {}
  for _, field in ipairs(redis.call('HKEYS', KEYS[1])) do
    if string.sub(field, 1, 5) == 'call:' then
      found[#found + 1] = field
    end
  end
  return found
end

if action == 'release' then
  redis.call('HDEL', KEYS[1], call)
  if #calls() > 0 then
    return { 'reserved' }
  end
  redis.call('HDEL', KEYS[1], 'match')
  return { 'free' }
elseif action == 'confirm' or redis.call('HLEN', KEYS[1]) > MOST_FIELDS then
  redis.call('HSET', KEYS[1], 'match', match, 'bound', '1')
  redis.call('HDEL', KEYS[1], call, unpack(calls()))
  return { 'bound' }
end
redis.call('HSET', KEYS[1], 'match', match, call, '1')
return { 'reserved' }
