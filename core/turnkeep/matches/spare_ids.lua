-- The prelude of the scripts that guard an id against a second creation, after partition.lua. See creation_ids.py.

local spare_ids = {} -- luacheck: ignore 241

-- If the partition is about to be split, the scan for its actors' keys could miss a new one.
function spare_ids.keep_through_split(id)
  if redis.call('HEXISTS', KEYS[1], 'split') == 1 then
    redis.call('ZADD', partition.key('actors'), 0, id)
  end
end

-- Leaves a note until `until_ms`, so that refusing a repeat of its key needs no archive.
function spare_ids.note_over(id, until_ms)
  if until_ms > now then
    redis.call('SET', partition.key('spare:' .. id), 'over', 'PX', until_ms - now)
    spare_ids.keep_through_split(id)
  end
end

-- From then on submit.lua refuses a creation whose sender last saw its id unused before that end.
function spare_ids.note_forgotten(ended_ms)
  if tonumber(ended_ms) > tonumber(redis.call('HGET', KEYS[1], 'forgotten_ms') or 0) then
    redis.call('HSET', KEYS[1], 'forgotten_ms', ended_ms)
  end
end
