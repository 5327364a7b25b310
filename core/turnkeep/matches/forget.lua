-- Take matches' ids out of the index, except where an envelope waits: its worker must still find the id there.
-- From then on submit.lua refuses a creation whose sender last saw its id unused before one of these matches ended.
--
-- ARGV     the latest end of the matches, then their ids
-- Returns  how many were taken out
-- Retry    safe

local count = 0
for i = 2, #ARGV do
  if partition.try('XLEN', partition.key('mailbox:' .. ARGV[i])) == 0 then
    count = count + redis.call('SREM', partition.key('archived'), ARGV[i])
  end
end
if count > 0 and tonumber(ARGV[1]) > tonumber(redis.call('HGET', KEYS[1], 'forgotten_ms') or 0) then
  redis.call('HSET', KEYS[1], 'forgotten_ms', ARGV[1])
end
return count
