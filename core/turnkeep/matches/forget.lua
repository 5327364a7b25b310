-- Take matches' ids out of the index, except where an envelope waits: its worker must still find the id there.
--
-- ARGV     the latest end of the matches, for how many ms after an end that is, then for each match: its id, its end
-- Returns  how many were taken out
-- Retry    safe

local count = 0
for i = 3, #ARGV, 2 do
  if partition.try('XLEN', partition.key('mailbox:' .. ARGV[i])) == 0 then
    count = count + redis.call('SREM', partition.key('archived'), ARGV[i])
    spare_ids.note_over(ARGV[i], ARGV[i + 1] + ARGV[2])
  end
end
if count > 0 then
  spare_ids.note_forgotten(ARGV[1])
end
return count
