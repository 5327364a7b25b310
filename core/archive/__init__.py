"""Where compacted matches go when they leave Redis: SQLite or PostgreSQL."""
