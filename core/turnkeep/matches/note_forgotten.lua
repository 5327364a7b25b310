-- Record that matches which ended up to a time may be in the archive alone, and count those that are.
--
-- KEYS     the record, a key that never exists
-- ARGV     the time, how many to add to the count
-- Returns  nothing
-- Retry    a repeat counts them again

-- Over maxmemory, Redis lets a script go on once it has written, and forgetting is what makes room.
redis.call('DEL', KEYS[2])
redis.call('HINCRBY', KEYS[1], 'matches', ARGV[2])
if tonumber(ARGV[1]) > tonumber(redis.call('HGET', KEYS[1], 'ended_ms') or 0) then
  redis.call('HSET', KEYS[1], 'ended_ms', ARGV[1])
end
