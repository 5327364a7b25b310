"""The open board and players' lists: sorted sets that follow the outbox."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from turnkeep.store import scripts
from turnkeep.store.keys import Keys, Partition, Slot
from turnkeep.store.link import Link
from turnkeep.store.outbox import Fact
from turnkeep.store.scripts import Argument

_UNCONFIRMED_PLACE_MS = 60_000
_REMOVE = ""


class Lists:
    def __init__(self, link: Link, keys: Keys) -> None:
        self._link = link
        self._keys = keys

    async def open_matches(self, game: str, offset: int, limit: int) -> list[str]:
        return await self._page(self._keys.board(game).key("newest"), offset, limit)

    async def matches_of(self, player: str, offset: int, limit: int) -> list[str]:
        return await self._page(self._keys.player(player).key("matches"), offset, limit)

    async def reserve_open(self, player: str, match_id: str, quota: int) -> bool:
        keys = self._keys.player(player).guarded("open")
        return bool(await self._link.call(scripts.RESERVE_OPEN(keys, match_id, quota, _UNCONFIRMED_PLACE_MS)))

    async def release_open(self, player: str, match_id: str) -> None:
        await self._link.call(scripts.RELEASE_OPEN(self._keys.player(player).guarded("open"), match_id))

    async def apply(self, facts: Mapping[Partition, Sequence[tuple[bytes, Fact]]]) -> None:
        # One call for each receiver and source: were they split, a later fact could pass one that failed.
        edits: defaultdict[tuple[tuple[str, str], int], list[Argument]] = defaultdict(list)
        for partition, entries in facts.items():
            for fact_id, fact in entries:
                for receiver, name, score in self._edits(fact):
                    edit = fact_id, receiver.key(name), score, fact.match
                    edits[receiver.guarded("cursors"), partition.number] += edit
        await self._link.call_all([scripts.PROJECT(keys, source, *each) for (keys, source), each in edits.items()])

    def _edits(self, fact: Fact) -> Iterator[tuple[Slot, str, Argument]]:
        player = self._keys.player(fact.player)
        if fact.kind == "seated":
            yield player, "matches", fact.at_ms
        else:
            is_open = fact.kind == "opened"
            yield self._keys.board(fact.game), "newest", fact.at_ms if is_open else _REMOVE
            yield player, "open", "+inf" if is_open else _REMOVE

    async def _page(self, key: str, offset: int, limit: int) -> list[str]:
        members = await self._link.call(("ZRANGE", key, offset, offset + limit - 1, "REV"))
        return [member.decode() for member in members]
