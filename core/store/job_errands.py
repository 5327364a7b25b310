"""Work that must not wait for RQ to notice a death: a sorted set, by when each errand is next offered.

An errand stays here until it is done. Claiming one only puts it off, and its job keeps doing so while it runs.
So if the job is lost, or its process dies, another is made within LEASE_MS.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from turnkeep.engine.facts import Stirred
from turnkeep.store import scripts
from turnkeep.store.keys import Keys
from turnkeep.store.link import Link
from turnkeep.store.scripts import Call

LEASE_MS = 2_000
# Whoever adds an errand knows Redis's time only roughly, and it must be due at once.
_BACKDATED_MS = 1_000


def wake_channel(keys: Keys) -> str:
    """Carries the name of a kind of job that has new work."""
    return keys.jobs.key("wake")


class Errands:
    def __init__(self, keys: Keys, kind: Literal["bots", "exports"]) -> None:
        self._guarded = keys.jobs.guarded(kind)
        self.key = self._guarded[0]
        self.waking: Call = ("SPUBLISH", wake_channel(keys), kind)

    def adding(self, errand: str, at_ms: int) -> Call:
        return "ZADD", self.key, "NX", at_ms - _BACKDATED_MS, errand

    async def claim(self, link: Link, most: int) -> list[str]:
        return [each.decode() for each in await link.call(scripts.CLAIM_EXPIRED(self._guarded, most, LEASE_MS))]

    async def put_off(self, link: Link, errand: str, until_ms: int) -> None:
        await link.call(("ZADD", self.key, "XX", until_ms, errand), safe=False)

    async def drop(self, link: Link, errand: str) -> None:
        await link.call(("ZREM", self.key, errand), safe=False)


async def stir_bots(link: Link, keys: Keys, changes: Sequence[Stirred]) -> None:
    """Each change's errand replaces that of the change before, so a match has one, and none once it has ended."""
    if changes:
        errands = Errands(keys, "bots")
        await link.call_all([*_replacing(errands, changes), errands.waking])


def _replacing(errands: Errands, changes: Iterable[Stirred]) -> Iterator[Call]:
    for change in changes:
        if not change.ended:
            yield errands.adding(f"{change.match} {change.seq}", change.at_ms)
        yield "ZREM", errands.key, f"{change.match} {change.seq - 1}"
