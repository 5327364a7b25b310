"""The archive's tables, in SQL that both SQLite and PostgreSQL accept. A released table never changes: add another.

Every row has its deployment's namespace in the column `shelf`.
"""

# By table, the statements that create it and its indexes.
TABLES: dict[str, tuple[str, ...]] = {
    "turnkeep_shelves": ("CREATE TABLE IF NOT EXISTS turnkeep_shelves (id TEXT PRIMARY KEY)",),
    "turnkeep_matches": (
        """CREATE TABLE IF NOT EXISTS turnkeep_matches (
            shelf TEXT NOT NULL, id TEXT NOT NULL, summary BYTEA NOT NULL, history BYTEA NOT NULL,
            PRIMARY KEY (shelf, id)
        )""",
    ),
    "turnkeep_ladder_logs": (
        """CREATE TABLE IF NOT EXISTS turnkeep_ladder_logs (
            shelf TEXT NOT NULL, ladder TEXT NOT NULL, season BIGINT NOT NULL, number BIGINT NOT NULL,
            entry TEXT NOT NULL, PRIMARY KEY (shelf, ladder, season, number)
        )""",
    ),
    "turnkeep_counted": (
        """CREATE TABLE IF NOT EXISTS turnkeep_counted (
            shelf TEXT NOT NULL, ladder TEXT NOT NULL, id TEXT NOT NULL, PRIMARY KEY (shelf, ladder, id)
        )""",
    ),
    "turnkeep_standings": (
        """CREATE TABLE IF NOT EXISTS turnkeep_standings (
            shelf TEXT NOT NULL, ladder TEXT NOT NULL, copy_id BIGINT NOT NULL, player TEXT NOT NULL,
            place BIGINT NOT NULL, above BIGINT NOT NULL, standing TEXT NOT NULL, carried BIGINT NOT NULL,
            PRIMARY KEY (shelf, ladder, copy_id, player)
        )""",
        "CREATE INDEX IF NOT EXISTS turnkeep_standings_by_place ON turnkeep_standings (shelf, ladder, copy_id, place)",
    ),
    "turnkeep_tournament_parts": (
        """CREATE TABLE IF NOT EXISTS turnkeep_tournament_parts (
            shelf TEXT NOT NULL, tournament TEXT NOT NULL, seq BIGINT NOT NULL, part TEXT NOT NULL, name TEXT NOT NULL,
            value TEXT NOT NULL, PRIMARY KEY (shelf, tournament, seq, part, name)
        )""",
    ),
    "turnkeep_tournaments": (
        """CREATE TABLE IF NOT EXISTS turnkeep_tournaments (
            shelf TEXT NOT NULL, id TEXT NOT NULL, game TEXT NOT NULL, creator TEXT NOT NULL, score BIGINT NOT NULL,
            read_ms BIGINT NOT NULL, head TEXT NOT NULL, PRIMARY KEY (shelf, id)
        )""",
        "CREATE INDEX IF NOT EXISTS turnkeep_tournaments_by_score ON turnkeep_tournaments (shelf, score, id)",
        "CREATE INDEX IF NOT EXISTS turnkeep_tournaments_by_game ON turnkeep_tournaments (shelf, game, score, id)",
        "CREATE INDEX IF NOT EXISTS turnkeep_tournaments_by_creator ON turnkeep_tournaments (shelf, creator)",
    ),
    "turnkeep_tournament_players": (
        """CREATE TABLE IF NOT EXISTS turnkeep_tournament_players (
            shelf TEXT NOT NULL, player TEXT NOT NULL, id TEXT NOT NULL, score BIGINT NOT NULL,
            PRIMARY KEY (shelf, player, id)
        )""",
    ),
    "turnkeep_forgotten": (
        """CREATE TABLE IF NOT EXISTS turnkeep_forgotten (
            shelf TEXT NOT NULL, id TEXT NOT NULL, ended_ms BIGINT NOT NULL, PRIMARY KEY (shelf, id)
        )""",
    ),
    "turnkeep_listings": (
        """CREATE TABLE IF NOT EXISTS turnkeep_listings (
            shelf TEXT NOT NULL, player TEXT NOT NULL, id TEXT NOT NULL, at_ms BIGINT NOT NULL,
            is_public INTEGER NOT NULL, PRIMARY KEY (shelf, player, id)
        )""",
        """CREATE INDEX IF NOT EXISTS turnkeep_listings_by_time
            ON turnkeep_listings (shelf, player, at_ms, id, is_public)""",
    ),
}
