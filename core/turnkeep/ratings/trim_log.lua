-- Delete the oldest entries of a season's log, and forget that matches were counted. The archive has both.
--
-- KEYS     the log, a key that never exists, the number of its entries in the archive, and the ladder's `seasons`,
--          `counted` and `unlogged`
-- ARGV     that number as it was read, the number of entries to delete, the latest end of the matches in ms, their ids
-- Returns  1, or 0 if another process has trimmed the log
-- Retry    safe

if (redis.call('GET', KEYS[3]) or '0') ~= ARGV[1] then
  return 0
end
-- A deletion comes first: over maxmemory, Redis lets a script go on once it has written.
redis.call('LTRIM', KEYS[1], ARGV[2], -1)
redis.call('INCRBY', KEYS[3], ARGV[2])
if #ARGV > 3 then
  redis.call('SREM', KEYS[5], unpack(ARGV, 4))
  redis.call('ZREM', KEYS[6], unpack(ARGV, 4))
  if tonumber(ARGV[3]) > tonumber(redis.call('HGET', KEYS[4], 'forgotten_ms') or '-1') then
    redis.call('HSET', KEYS[4], 'forgotten_ms', ARGV[3])
  end
end
-- So that rate.lua refuses a draft that was read before this.
redis.call('HINCRBY', KEYS[4], 'revision', 1)
return 1
