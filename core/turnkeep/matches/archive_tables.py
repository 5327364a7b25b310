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
}
