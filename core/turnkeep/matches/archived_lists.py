"""The archive's part of players' lists: a row for each player of each match that Redis has forgotten.

A row is written before its entry leaves Redis, so for a moment an entry is in both.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from turnkeep.game.bots import is_bot
from turnkeep.ids import is_id
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_databases import Run
from turnkeep.redis import Call, Keys, Script

TRIM_LISTS = Script("runtime/outbox_ids", "matches/trim_lists")

# Also the fields of the player's cursors that hold, for each list, the time of the newest entry in the archive.
ALL, PUBLIC = "matches", "public-matches"

_IDS_PER_QUERY = 500
_OF_PLAYER = "FROM turnkeep_listings WHERE shelf = ? AND player = ?"
_ADD = """INSERT INTO turnkeep_listings (shelf, player, id, at_ms, is_public) VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (shelf, player, id) DO NOTHING"""


class Row(NamedTuple):
    player: str
    match: str
    at_ms: int
    is_public: bool


class Entry(NamedTuple):
    """Entries sort as they do in Redis."""

    at_ms: int
    match: str


def add_rows(run: Run, namespace: str, rows: Iterable[Row]) -> None:
    """The first row stays: whoever writes a second may have read the lists while they were being trimmed."""
    for player, match, at_ms, is_public in rows:
        run(_ADD, (namespace, player, match, at_ms, int(is_public)))


def trim_call(keys: Keys, player: str, rows: Iterable[Row], floor_ms: int = 0, inbox_ttl_ms: int = 0) -> Call:
    """Takes one player's rows, which the archive must have, out of Redis."""
    slot = keys.player(player)
    profile = () if is_bot(player) else (slot.key("profile"),)
    words = (word for row in rows for word in (row.match, row.at_ms, int(row.is_public)))
    return TRIM_LISTS((*slot.guarded("cursors"), *profile), floor_ms, inbox_ttl_ms, *words)


class ArchivedLists:
    def __init__(self, archive: Archive, namespace: str) -> None:
        self._archive = archive
        self._namespace = namespace

    async def page(
        self, player: str, name: str, until_ms: int, besides: Sequence[Entry], span: range, *, newest_first: bool
    ) -> list[Entry]:
        """A span of the list's entries up to a time, leaving out those that the caller has from Redis."""
        # Written out, since there may be more than a statement can have values. An id needs no escaping.
        known = ", ".join(["''", *(f"'{entry.match}'" for entry in besides if is_id(entry.match))])
        order = "DESC" if newest_first else "ASC"
        statement = f"""SELECT at_ms, id {_OF_PLAYER} AND at_ms <= ? AND is_public >= ? AND id NOT IN ({known})
            ORDER BY at_ms {order}, id {order} LIMIT ? OFFSET ?"""
        values = self._namespace, player, until_ms, int(name == PUBLIC), len(span), span.start
        return [Entry(*row) for row in await self._archive.transact(lambda run: run(statement, values))]

    async def rows_of(self, matches: Mapping[str, Sequence[str]]) -> list[Row]:
        """Takes matches by player, and leaves out those that have no row."""

        def work(run: Run) -> list[Row]:
            rows = []
            for player, match_ids in matches.items():
                for start in range(0, len(match_ids), _IDS_PER_QUERY):
                    ids = match_ids[start : start + _IDS_PER_QUERY]
                    statement = (
                        f"SELECT player, id, at_ms, is_public {_OF_PLAYER} AND id IN ({', '.join('?' * len(ids))})"
                    )
                    rows += run(statement, (self._namespace, player, *ids))
            return [Row(player, match, at_ms, bool(is_public)) for player, match, at_ms, is_public in rows]

        return await self._archive.transact(work)

    async def replace(self, player: str, match_id: str, row: Row | None) -> None:
        def work(run: Run) -> None:
            run(f"DELETE {_OF_PLAYER} AND id = ?", (self._namespace, player, match_id))
            add_rows(run, self._namespace, [row] if row else [])

        await self._archive.transact(work, writes=True)

    async def erase(self, players: Collection[str]) -> None:
        """Writes only if there is something to delete, since a gateway may lack the right to."""
        for values in ((self._namespace, player) for player in players):
            await self._erase(values)

    async def _erase(self, values: tuple[str, str]) -> None:
        if await self._archive.transact(lambda run: run(f"SELECT 1 {_OF_PLAYER} LIMIT 1", values)):
            await self._archive.transact(lambda run: run(f"DELETE {_OF_PLAYER}", values), writes=True)
