"""All that speaks Redis: the keys, the Lua scripts, and their typed callers."""
