"""The archive's tables that hold only text and numbers, and which an export therefore copies row by row."""

from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_databases import Run

# Without the namespace.
Row = Sequence[str | int]

_ROWS_PER_STATEMENT = 500


class RowTable(NamedTuple):
    name: str
    # The columns after `shelf`, with their types. The first `key_size` complete the primary key.
    columns: dict[str, type[str] | type[int]]
    key_size: int

    def fits(self, row: Row) -> bool:
        return [*map(type, row)] == [*self.columns.values()]

    def put(self, run: Run, namespace: str, rows: Sequence[Row]) -> None:
        """Replaces those with the same key. No two of `rows` may have one."""
        names = [*self.columns]
        changes = ", ".join(f"{name} = excluded.{name}" for name in names[self.key_size :])
        conflict = f"ON CONFLICT (shelf, {self._key}) DO {f'UPDATE SET {changes}' if changes else 'NOTHING'}"
        for start in range(0, len(rows), _ROWS_PER_STATEMENT):
            some = rows[start : start + _ROWS_PER_STATEMENT]
            marks = ", ".join([f"({_marks(len(names) + 1)})"] * len(some))
            values = [value for row in some for value in (namespace, *row)]
            run(f"INSERT INTO {self.name} (shelf, {', '.join(names)}) VALUES {marks} {conflict}", values)

    async def get(self, archive: Archive, namespace: str, prefix: Row, ends: Row, column: str = "") -> list[Row]:
        """The rows whose key is `prefix` and then one of `ends`, in no order. Or those with one in `column`."""
        last = column or [*self.columns][len(prefix)]
        statement = f"{self._select(prefix)} AND {last} IN ({_marks(len(ends))})"
        return await archive.transact(lambda run: run(statement, (namespace, *prefix, *ends))) if ends else []

    async def pages(self, archive: Archive, namespace: str, prefix: Row = ()) -> AsyncIterator[list[Row]]:
        """All the rows whose key begins with `prefix`."""
        after: Row = ()
        while page := await self._page(archive, namespace, prefix, after):
            yield page
            after = page[-1][len(prefix) : self.key_size]

    async def _page(self, archive: Archive, namespace: str, prefix: Row, after: Row) -> list[Row]:
        rest = ", ".join([*self.columns][len(prefix) : self.key_size])
        bound = f"AND ({rest}) > ({_marks(len(after))})" if after else ""
        statement = f"{self._select(prefix)} {bound} ORDER BY {rest} LIMIT {_ROWS_PER_STATEMENT}"
        return await archive.transact(lambda run: run(statement, (namespace, *prefix, *after)))

    def _select(self, prefix: Row) -> str:
        equal = " AND ".join(f"{name} = ?" for name in ["shelf", *self.columns][: len(prefix) + 1])
        return f"SELECT {', '.join(self.columns)} FROM {self.name} WHERE {equal}"

    @property
    def _key(self) -> str:
        return ", ".join([*self.columns][: self.key_size])


def _marks(count: int) -> str:
    return ", ".join("?" * count)


LADDER_LOGS = RowTable("turnkeep_ladder_logs", {"ladder": str, "season": int, "number": int, "entry": str}, 3)
COUNTED = RowTable("turnkeep_counted", {"ladder": str, "id": str}, 2)
STANDINGS = RowTable(
    "turnkeep_standings",
    {"ladder": str, "copy_id": int, "player": str, "place": int, "above": int, "standing": str, "carried": int},
    3,
)
TOURNAMENT_PARTS = RowTable(
    "turnkeep_tournament_parts", {"tournament": str, "seq": int, "part": str, "name": str, "value": str}, 4
)
# The score is that in the lists, or 0 for a private tournament.
TOURNAMENTS = RowTable(
    "turnkeep_tournaments", {"id": str, "game": str, "creator": str, "score": int, "read_ms": int, "head": str}, 1
)
TOURNAMENT_PLAYERS = RowTable("turnkeep_tournament_players", {"player": str, "id": str, "score": int}, 2)

ROW_TABLES = {
    table.name: table for table in (LADDER_LOGS, COUNTED, STANDINGS, TOURNAMENT_PARTS, TOURNAMENTS, TOURNAMENT_PLAYERS)
}
