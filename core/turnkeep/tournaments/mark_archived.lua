-- Delete an ended tournament's entrants, pairings and standings, which the archive has, unless it is in use.
--
-- ARGV     its id, its tip as it was read, a new tip, the `seq` of the archive's copy
-- Returns  1, or 0 if nothing was done
-- Retry    a repeat answers 0

redis.call('UNLINK', tournament_key('entrants'), tournament_key('pairings'), tournament_key('standings'),
  -- Even an empty mailbox takes 400 bytes.
  tournament_key('mailbox'))
-- The new tip makes a worker load it again.
redis.call('HSET', tournament_key('match'), 'tip', ARGV[3], 'archived', ARGV[4])
return 1
