std = 'lua51'
max_line_length = 120
read_globals = { 'redis', 'KEYS', 'ARGV' }

-- partition.lua is put in front of the scripts that use what it defines.
for _, name in ipairs({ 'submit', 'take', 'commit', 'lease' }) do
  files['core/store/lua/' .. name .. '.lua'] = { read_globals = { 'partition' } }
end
