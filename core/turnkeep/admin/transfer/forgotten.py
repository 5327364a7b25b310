"""Exports and imports what only the archive has: the matches that Redis has forgotten, and their list entries."""

from collections.abc import AsyncIterator, Container

from turnkeep.admin.transfer.records import Compacted, Listed
from turnkeep.engine.formats import decode_record
from turnkeep.engine.packing import open_summary
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import forgotten_ids, get_all, open_for_reading, read_forgotten
from turnkeep.matches.archived_lists import ArchivedLists, Row
from turnkeep.matches.forgetting import note_call, store_forgotten, trim_calls
from turnkeep.redis import Keys, RedisRouter

_ROWS_PER_RECORD = 500


async def forgotten_records(
    router: RedisRouter, keys: Keys, archive: Archive | None, exported: Container[str]
) -> AsyncIterator[Compacted | Listed]:
    """Call it after reading Redis. What a serving cluster has forgotten since its snapshot is left out."""
    if not (ended_ms := (await read_forgotten(router, keys)).ended_ms):
        return
    async for page in forgotten_ids(router, keys, archive):
        ids = [match_id for match_id in page if match_id not in exported]
        for match_id, packed in (await get_all(router, keys, archive, ids, with_history=True)).items():
            yield Compacted(match_id, True, *packed, forgotten=True)
    lists, rows = ArchivedLists(*await open_for_reading(router, keys, archive)), list[Row]()
    while rows := await lists.scan(rows[-1] if rows else None, ended_ms, _ROWS_PER_RECORD):
        yield Listed([*rows])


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
            self._ends[record.match] = decode_record(open_summary(record.summary).record).changed_ms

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
