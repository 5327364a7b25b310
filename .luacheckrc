std = 'lua51'
max_line_length = 120
read_globals = {
  'redis', 'cjson', 'KEYS', 'ARGV',
  -- From the preludes: clock.lua, partition.lua, outage_log.lua, outbox_ids.lua, spare_ids.lua and unless_in_use.lua.
  'time', 'now', 'partition', 'outage_log', 'is_after', 'spare_ids', 'tournament_key',
}
