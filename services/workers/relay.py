"""Carries the outbox's facts to the lists. It runs beside the rounds, so a slow list delays no move."""

import asyncio
from collections.abc import Callable, Sequence

from turnkeep.store import outbox
from turnkeep.store.endpoint import Unavailable
from turnkeep.store.keys import Keys, Partition
from turnkeep.store.link import Link
from turnkeep.store.lists import Lists
from turnkeep_services.logs import RedisTrouble
from turnkeep_services.process import nap

_LOOK_EVERY_S = 0.5
_GATHER_S = 0.02


class Relay:
    def __init__(self, link: Link, keys: Keys, owned: Callable[[], Sequence[Partition]]) -> None:
        self.alarm = asyncio.Event()
        self._link = link
        self._lists = Lists(link, keys)
        self._owned = owned

    async def run(self) -> None:
        trouble = RedisTrouble("the outbox relay")
        while True:
            await nap(self.alarm, _LOOK_EVERY_S)
            try:
                await self.drain()
            except Unavailable as error:
                trouble.failed(error)
            else:
                trouble.worked()
            await asyncio.sleep(_GATHER_S)

    async def drain(self) -> None:
        partitions = self._owned()
        while facts := await outbox.read_facts(self._link, partitions):
            await self._lists.apply(facts)
            await outbox.forget_facts(self._link, facts)
            partitions = [each for each, read in facts.items() if len(read) == outbox.FACTS_PER_READ]
