-- Take matches' ids out of the index, except where an envelope waits: its worker must still find the id there.
-- From then on submit.lua refuses a creation whose sender last saw its id unused before one of these matches ended.
-- A match that is archived early leaves a note, so that refusing a repeat of its key needs no archive.
--
-- ARGV     the latest end of the matches, for how many ms after an end that is, then for each match: its id, its end
-- Returns  how many were taken out
-- Retry    safe

local count = 0
for i = 3, #ARGV, 2 do
  if partition.try('XLEN', partition.key('mailbox:' .. ARGV[i])) == 0 then
    count = count + redis.call('SREM', partition.key('archived'), ARGV[i])
    if ARGV[i + 1] + ARGV[2] > now then
      redis.call('SET', partition.key('spare:' .. ARGV[i]), 'over', 'PX', ARGV[i + 1] + ARGV[2] - now)
      if redis.call('HEXISTS', KEYS[1], 'split') == 1 then
        -- As in choose_id.lua.
        redis.call('ZADD', partition.key('actors'), 0, ARGV[i])
      end
    end
  end
end
if count > 0 and tonumber(ARGV[1]) > tonumber(redis.call('HGET', KEYS[1], 'forgotten_ms') or 0) then
  redis.call('HSET', KEYS[1], 'forgotten_ms', ARGV[1])
end
return count
