"""Exports and imports what only the archive has: the matches that Redis has forgotten, and their list entries."""

from collections import defaultdict
from collections.abc import AsyncIterator, Container, Mapping

from turnkeep.accounts.players import Players
from turnkeep.admin.transfer.records import Compacted, Listed
from turnkeep.engine.formats import decode_record
from turnkeep.engine.packing import open_summary
from turnkeep.game.bots import is_bot
from turnkeep.game.record import Record
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import forgotten_ids, get_all, open_for_reading
from turnkeep.matches.archived_lists import ArchivedLists, Row
from turnkeep.matches.forgetting import note_call, store_forgotten, trim_calls
from turnkeep.redis import Keys, RedisRouter


async def forgotten_records(
    router: RedisRouter, keys: Keys, archive: Archive | None, exported: Container[str]
) -> AsyncIterator[Compacted | Listed]:
    """Call it after reading Redis. What a serving cluster has forgotten since its snapshot is left out."""
    async for page in forgotten_ids(router, keys, archive):
        matches = await get_all(router, keys, archive, page, with_history=True)
        if rows := await _rows(router, keys, archive, {match: _record(own.summary) for match, own in matches.items()}):
            yield Listed([*rows])
        for match_id, packed in matches.items():
            if match_id not in exported:
                yield Compacted(match_id, True, *packed, forgotten=True)


async def _rows(router: RedisRouter, keys: Keys, archive: Archive | None, records: Mapping[str, Record]) -> list[Row]:
    seated = {player for record in records.values() for player in record.seats if player}
    existing = {*await Players(router, keys).names([*seated]), *filter(is_bot, seated)}
    # A player who was erased after the snapshot has lost their rows, and these stand in for them.
    rows: dict[tuple[str, str], Row] = {}
    by_player = defaultdict(list)
    for match_id, record in records.items():
        for player in existing.intersection(record.seats):
            rows[player, match_id] = Row(player, match_id, record.created_ms, not record.private)
            by_player[player].append(match_id)
    stored = await ArchivedLists(*await open_for_reading(router, keys, archive)).rows_of(by_player)
    return sorted((rows | {(row.player, row.match): row for row in stored}).values())


def _record(summary: bytes) -> Record:
    return decode_record(open_summary(summary).record)


class ForgottenImport:
    def __init__(self, router: RedisRouter, keys: Keys) -> None:
        self._router = router
        self._keys = keys
        self._ends: dict[str, int] = {}
        self._rows: list[Row] = []

    def __len__(self) -> int:
        return len(self._ends) + len(self._rows)

    def add(self, record: Compacted | Listed) -> None:
        if isinstance(record, Listed):
            self._rows += (Row(*row) for row in record.rows)
        else:
            self._ends[record.match] = _record(record.summary).changed_ms

    async def flush(self, archive: Archive, namespace: str) -> None:
        """Call it once Redis has the earlier records: if a job ran during the export, lists may have these rows too."""
        if len(self):
            await store_forgotten(archive, namespace, self._ends, self._rows)
            note = note_call(self._keys, max(self._ends.values(), default=0), len(self._ends))
            await self._router.call_all([note, *trim_calls(self._keys, self._rows)])
            self._ends, self._rows = {}, []


async def clear_forgotten(archive: Archive, namespace: str) -> None:
    """Deletes what an interrupted import has written."""
    statements = [f"DELETE FROM {table} WHERE shelf = ?" for table in ("turnkeep_forgotten", "turnkeep_listings")]
    await archive.transact(lambda run: [run(statement, (namespace,)) for statement in statements], writes=True)
