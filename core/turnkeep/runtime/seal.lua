-- The prelude of a script that must not run in a sealed partition, whose actors are moving to new ones or have moved.
-- A move's scripts do without it: submit.lua reads the field with the heartbeats, and a seal ends the lease.
--
-- KEYS[1]  any key of the partition

if redis.call('HGET', string.match(KEYS[1], '^.-}:') .. 'pulse', 'split') == 'sealed' then
  return { err = 'SEALED the partition is being split' }
end
