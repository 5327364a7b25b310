"""The archive of ended matches: an async interface to its SQL tables.

Each deployment has its own namespace ("shelf" in the tables), whose id it records in Redis. So deployments can share
an archive, and a process that was given the wrong archive notices that the namespace is missing.
"""

import asyncio
import concurrent.futures
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

from turnkeep.engine.packing import Packed
from turnkeep.matches.archive_databases import Run, database_at
from turnkeep.matches.archive_lookups import Lookups
from turnkeep.matches.archive_tables import TABLES
from turnkeep.refusals import Refused

T = TypeVar("T")

_CONCURRENT_CALLS = 4
_READ_TIMEOUT_S = 3
_WRITE_TIMEOUT_S = 60
_RETRY_AFTER_MS = 5000
_INSERT = "INSERT INTO turnkeep_matches (shelf, id, summary, history) VALUES (?, ?, ?, ?) ON CONFLICT (shelf, id) DO"
_PUT = f"{_INSERT} UPDATE SET summary = excluded.summary, history = excluded.history"
_ADD = f"{_INSERT} NOTHING"
_ROW = "SELECT summary, history FROM turnkeep_matches WHERE shelf = ? AND id = ?"
_REPLACE = (
    "UPDATE turnkeep_matches SET summary = ?, history = ? WHERE shelf = ? AND id = ? AND summary = ? AND history = ?"
)
_PAGE = "SELECT id, summary, history FROM turnkeep_matches WHERE shelf = ? AND id > ? ORDER BY id LIMIT ?"
_FORGOTTEN_PAGE = "SELECT id FROM turnkeep_forgotten WHERE shelf = ? AND id > ? AND ended_ms <= ? ORDER BY id LIMIT ?"


class ArchiveUnavailable(Refused):
    """The archive is needed and cannot be used. What was asked for may exist, so this is never a 404."""

    def __init__(self, cause: str, what: str = "is not answering") -> None:
        super().__init__("unavailable", f"This needs the archive, which {what}.", retry_after_ms=_RETRY_AFTER_MS)
        # For operators. It can name hosts and paths, so clients do not get it.
        self.cause = cause


class Archive:
    def __init__(self, location: str) -> None:
        self._database = database_at(location)
        self.description = self._database.description
        self._errors: tuple[type[Exception], ...] = (TimeoutError, *self._database.errors)
        self._threads = asyncio.Semaphore(_CONCURRENT_CALLS)
        # Finds those among any ids that are of forgotten matches. It finds '' if the archive has the namespace.
        self.forgotten = Lookups(self._forgotten_among)

    async def prepare(self) -> None:
        """Creates the file and the tables. If they exist, the database role needs no right to create tables."""
        if await self._has_tables():
            return
        statements = [statement for table in TABLES.values() for statement in table]
        try:
            await self.transact(lambda run: [run(statement, ()) for statement in statements], writes=True)
        except ArchiveUnavailable:
            # In PostgreSQL, if two processes create a table at once, the second fails.
            if not await self._has_tables():
                raise

    async def add_namespace(self, namespace: str) -> None:
        await self.transact(lambda run: run("INSERT INTO turnkeep_shelves (id) VALUES (?)", (namespace,)), writes=True)

    async def has_namespace(self, namespace: str) -> bool:
        return bool(await self.transact(lambda run: run("SELECT 1 FROM turnkeep_shelves WHERE id = ?", (namespace,))))

    async def namespaces(self) -> list[str]:
        return [
            namespace for (namespace,) in await self.transact(lambda run: run("SELECT id FROM turnkeep_shelves", ()))
        ]

    async def put(self, namespace: str, matches: Mapping[str, Packed]) -> None:
        rows = [(namespace, match_id, *packed) for match_id, packed in matches.items()]
        await self.transact(lambda run: [run(_PUT, row) for row in rows], writes=True)

    async def add(self, namespace: str, matches: Mapping[str, Packed]) -> dict[str, Packed]:
        """Like `put`, but it overwrites no row. Returns the rows that it has with other contents."""

        def work(run: Run) -> dict[str, Packed]:
            for match_id, packed in matches.items():
                run(_ADD, (namespace, match_id, *packed))
            rows = {match_id: Packed(*run(_ROW, (namespace, match_id))[0]) for match_id in matches}
            return {match_id: row for match_id, row in rows.items() if row != matches[match_id]}

        return await self.transact(work, writes=True)

    async def replace(self, namespace: str, match_id: str, old: Packed, new: Packed) -> bool:
        """Does nothing unless the row is still `old`. Returns whether it is now `new`."""

        def work(run: Run) -> bool:
            run(_REPLACE, (*new, namespace, match_id, *old))
            return [Packed(*row) for row in run(_ROW, (namespace, match_id))] == [new]

        return await self.transact(work, writes=True)

    async def page(self, namespace: str, after_id: str, count: int) -> dict[str, Packed]:
        """In the order of their ids."""
        rows = await self.transact(lambda run: run(_PAGE, (namespace, after_id, count)))
        return {match_id: Packed(summary, history) for match_id, summary, history in rows}

    async def get(self, namespace: str, match_ids: Sequence[str], *, with_history: bool) -> dict[str, Packed]:
        """Omits the matches that the archive lacks. Without `with_history`, each history is empty."""
        columns, marks = "id, summary" + ", history" * with_history, ", ".join("?" * len(match_ids))
        statement = f"SELECT {columns} FROM turnkeep_matches WHERE shelf = ? AND id IN ({marks})"
        rows = await self.transact(lambda run: run(statement, (namespace, *match_ids)))
        return {match_id: Packed(summary, b"".join(history)) for match_id, summary, *history in rows}

    async def forgotten_after(self, namespace: str, after_id: str, ended_by_ms: int, count: int) -> list[str]:
        """Ids, in order."""
        rows = await self.transact(lambda run: run(_FORGOTTEN_PAGE, (namespace, after_id, ended_by_ms, count)))
        return [match_id for (match_id,) in rows]

    async def _forgotten_among(self, namespace: str, match_ids: Collection[str]) -> set[str]:
        statement = f"""SELECT '' FROM turnkeep_shelves WHERE id = ? UNION ALL
            SELECT id FROM turnkeep_forgotten WHERE shelf = ? AND id IN ({", ".join("?" * len(match_ids))})"""
        return {
            found for (found,) in await self.transact(lambda run: run(statement, (namespace, namespace, *match_ids)))
        }

    async def _has_tables(self) -> bool:
        try:
            await self.transact(lambda run: run(f"SELECT 1 FROM {', '.join(TABLES)} WHERE 0 = 1", ()))
        except ArchiveUnavailable:
            return False
        return True

    async def transact(self, work: Callable[[Run], T], *, writes: bool = False) -> T:
        """Runs `work` in one transaction, in a thread. Raises ArchiveUnavailable."""

        def transact() -> T:
            with self._database.transaction(writes=writes) as run:
                return work(run)

        try:
            async with asyncio.timeout(_WRITE_TIMEOUT_S if writes else _READ_TIMEOUT_S):
                await self._threads.acquire()
                # Released only when the thread ends, so threads cannot pile up on a database that hangs.
                outcome = _in_a_daemon_thread(transact)
                outcome.add_done_callback(self._on_thread_done)
                return await asyncio.shield(outcome)
        except self._errors as error:
            reason = str(error).strip().partition("\n")[0] or "it did not answer in time"
            raise ArchiveUnavailable(f"Cannot use the archive at {self.description}: {reason}") from None

    def _on_thread_done(self, outcome: asyncio.Future[Any]) -> None:
        self._threads.release()
        # Marks the error as retrieved, in case the caller has timed out.
        outcome.exception()


def _in_a_daemon_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    """Not an executor: its threads are joined at exit, and one that hangs on a dead server would block that."""
    future: concurrent.futures.Future[T] = concurrent.futures.Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="archive", daemon=True).start()
    return asyncio.wrap_future(future)
