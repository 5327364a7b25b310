-- Count a match that is about to be created against its creator's quota of open matches.
-- The score is when the place lapses. The relay makes it last once the match is open.
--
-- KEYS     the player's open matches, a key that never exists
-- ARGV     match, quota, how long an unconfirmed place is kept in ms
-- Returns  1 if the match has a place, else 0
-- Retry    safe

redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
if redis.call('ZSCORE', KEYS[1], ARGV[1]) then
  return 1
end
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[2]) then
  return 0
end
redis.call('ZADD', KEYS[1], now + tonumber(ARGV[3]), ARGV[1])
return 1
