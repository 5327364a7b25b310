-- Write to a new partition, unless it is open. From then on it serves, and a late copy would undo moves.
--
-- Prelude  partition.lua
-- ARGV     for each command: its number of words, the command, its key's name, its other words
-- Returns  1 if it wrote, and 0 if the partition was open
-- Retry    safe

if redis.call('HEXISTS', KEYS[1], 'is_open') == 1 then
  return 0
end
local at = 1
while at <= #ARGV do
  local last = at + tonumber(ARGV[at])
  redis.call(ARGV[at + 1], partition.key(ARGV[at + 2]), unpack(ARGV, at + 3, last))
  at = last + 1
end
return 1
