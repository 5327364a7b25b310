"""Asks the archive which ids it has, at a pace that no number of requests for random ids can raise.

One query runs at a time, for all the ids that have gathered since the last. After one that missed, the next waits.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection

from turnkeep import limits


class TooManyLookups(Exception):
    pass


class Lookups:
    def __init__(self, query: Callable[[str, Collection[str]], Awaitable[set[str]]]) -> None:
        self._query = query
        self._turn = asyncio.Lock()
        self._rest_until_s = 0.0
        # By namespace, the ids for the next query, and the task that will make it.
        self._next: dict[str, tuple[set[str], asyncio.Task[set[str]]]] = {}

    async def found_among(self, namespace: str, ids: Collection[str]) -> set[str]:
        if namespace not in self._next:
            task = asyncio.create_task(self._look_up(namespace))
            # Marks an error as retrieved, in case every caller has given up.
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
            self._next[namespace] = set(), task
        wanted, task = self._next[namespace]
        if len(wanted) >= limits.ARCHIVE_LOOKUP_IDS:
            raise TooManyLookups
        wanted.update(ids)
        return (await asyncio.shield(task)).intersection(ids)

    async def _look_up(self, namespace: str) -> set[str]:
        async with self._turn:
            await asyncio.sleep(self._rest_until_s - time.monotonic())
            wanted, found = self._next.pop(namespace)[0], set[str]()
            try:
                found = await self._query(namespace, wanted)
            finally:
                if not found >= wanted:
                    self._rest_until_s = time.monotonic() + limits.ARCHIVE_LOOKUP_REST_MS / 1000
            return found
