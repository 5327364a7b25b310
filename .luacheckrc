std = 'lua51'
max_line_length = 120
-- The last five are defined by the preludes: clock.lua, partition.lua, outage_log.lua and outbox_ids.lua.
read_globals = { 'redis', 'cjson', 'KEYS', 'ARGV', 'time', 'now', 'partition', 'outage_log', 'is_after' }
