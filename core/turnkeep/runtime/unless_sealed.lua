-- Run one command on one key.
--
-- Prelude  seal.lua
-- KEYS     the key
-- ARGV     the command, then its arguments after the key
-- Returns  the command's reply
-- Retry    as the command

return redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))
