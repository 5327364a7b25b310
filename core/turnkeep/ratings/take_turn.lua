-- Add results to a ladder's queue, and take the turn to rate the oldest if nobody has it.
--
-- KEYS     the queue, a key that never exists, the turn
-- ARGV     the caller's token, the turn's and the queue's time to live in ms, the most results to return, the caller's
--          newest result; then for each result to add: its time, the result
-- Returns  nil if the caller's newest has left the queue, no results if another has the turn, or else those to rate
-- Retry    safe

if #ARGV > 5 then
  redis.call('ZADD', KEYS[1], unpack(ARGV, 6))
  redis.call('PEXPIRE', KEYS[1], ARGV[3])
elseif not redis.call('ZSCORE', KEYS[1], ARGV[5]) then
  return nil
end
if not redis.call('SET', KEYS[3], ARGV[1], 'NX', 'PX', ARGV[2]) then
  return {}
end
return redis.call('ZRANGE', KEYS[1], 0, ARGV[4] - 1)
