-- Delete an archived tournament's head and log, which the archive has, unless it is in use.
--
-- ARGV     its id, its tip as it was read, its end, for how many ms after that a note refuses its key
-- Returns  1, or 0 if nothing was done
-- Retry    a repeat answers 0

redis.call('UNLINK', tournament_key('match'), tournament_key('log'), tournament_key('mailbox'))
spare_ids.note_over(ARGV[1], ARGV[3] + ARGV[4])
spare_ids.note_forgotten(ARGV[3])
return 1
