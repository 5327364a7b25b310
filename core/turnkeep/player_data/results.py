"""Applies matches' results to player data, each exactly once.

For each game and outbox, a player has a cursor: the last entry that was counted for them. It is written in the same
transaction as the documents, and entries up to it are skipped. So a repeat does nothing, however late it comes, and
the bookkeeping does not grow with the number of matches.

A result that does not fit is counted too, but set aside whole, until the studio retries or discards it.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import msgspec

from turnkeep import limits
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.stored_types import PLAYER_DATA
from turnkeep.game.player_data import DataChange
from turnkeep.player_data.documents import after_changes
from turnkeep.player_data.tallies import decode_tally, encode_tally, tally_field
from turnkeep.player_data.transactions import Transaction, Transactions
from turnkeep.process.logs import log
from turnkeep.redis import Call, Keys, Partition, RedisRouter
from turnkeep.refusals import Refused, quoted
from turnkeep.runtime.events import PlayerDataChanged
from turnkeep.runtime.outbox import EventBatch, entry_order, entry_time_ms


class Unapplied(msgspec.Struct, frozen=True):
    """A result that was set aside, with the refusal that it met."""

    player: str
    match: str
    game: str
    rules_version: int
    at_ms: int
    changes: list[DataChange]
    code: str
    detail: str


class _Entry(NamedTuple):
    id: bytes
    cursor_field: str
    event: PlayerDataChanged


def cursor_field(game: str, source: Partition) -> str:
    return f"{game} {source.number}"


def decode_unapplied(stored: bytes) -> Unapplied:
    return msgspec.convert(PLAYER_DATA.decode(stored), Unapplied)


def listing_of(keys: Keys, result: Unapplied) -> Call:
    """Adds it to the list of every player's unapplied results."""
    return "ZADD", keys.results.key("unapplied"), result.at_ms, f"{result.player} {result.match}"


class DataResults:
    def __init__(self, router: RedisRouter, keys: Keys, catalog: Catalog) -> None:
        self._router = router
        self._keys = keys
        self._catalog = catalog
        self._transactions = Transactions(router, keys)
        # Lists every player's unapplied results. It is in another slot, so a member may outlast its result.
        self._index = keys.results.key("unapplied")

    async def deliver(self, batch: EventBatch[PlayerDataChanged]) -> None:
        """The batch must be of one game."""
        by_player: defaultdict[str, list[_Entry]] = defaultdict(list)
        for source, entries in batch.items():
            for entry_id, event in entries:
                by_player[event.player].append(_Entry(entry_id, cursor_field(event.game, source), event))
        outcomes = await asyncio.gather(*(self._deliver_to(*own) for own in by_player.items()), return_exceptions=True)
        for error in filter(None, outcomes):
            raise error

    async def unapplied(self, offset: int, limit: int) -> list[Unapplied]:
        """Oldest first."""
        while True:
            members = await self._router.call(("ZRANGE", self._index, offset, offset + limit - 1))
            pairs = (member.decode().split() for member in members)
            found = await self._router.call_all(
                [("HGET", self._keys.player(player).key("data-unapplied"), match) for player, match in pairs]
            )
            if all(found):
                return [*map(decode_unapplied, found)]
            gone = (member for member, stored in zip(members, found, strict=True) if not stored)
            await self._router.call(("ZREM", self._index, *gone))

    async def resolve(self, player: str, match: str, *, apply: bool) -> None:
        """Applies or discards an unapplied result. One that still does not fit is refused, and stays."""

        async def work(transaction: Transaction) -> None:
            (stored,) = await transaction.read(("HGET", transaction.key("data-unapplied"), match))
            if stored is None:
                raise Refused("unknown_result", f"The player has no unapplied result of match {quoted(match)}.")
            if apply:
                result = decode_unapplied(stored)
                game = self._catalog.newest(result.game)
                documents = await transaction.documents(game, [change.document for change in result.changes])
                transaction.store(game, after_changes(documents, result.changes))
            transaction.writes.append(("HDEL", transaction.key("data-unapplied"), match))

        await self._transactions.run(player, work)
        await self._router.call(("ZREM", self._index, f"{player} {match}"))

    async def _deliver_to(self, player: str, entries: list[_Entry]) -> None:
        entries.sort(key=lambda entry: entry_order(entry.id))
        try:
            unapplied = await self._transactions.run(player, partial(self._count, entries))
        except Refused as refusal:
            if refusal.code == "unknown_player":
                return
            raise
        await self._router.call_all([listing_of(self._keys, result) for result in unapplied])

    async def _count(self, entries: Sequence[_Entry], transaction: Transaction) -> list[Unapplied]:
        """Returns the entries' unapplied results, also from an earlier delivery, which may have died before listing."""
        key, game_name = transaction.key, entries[0].event.game
        (floor, *cursors), tally, earlier, kept = await transaction.read(
            # trim_lists.lua puts the floor in place of old cursors.
            ("HMGET", key("data-cursors"), "floor", *(entry.cursor_field for entry in entries)),
            ("HGET", key("data"), tally_field(game_name)),
            ("HMGET", key("data-unapplied"), *(entry.event.match for entry in entries)),
            ("HLEN", key("data-unapplied")),
        )
        unapplied = [decode_unapplied(stored) for stored in earlier if stored]
        fresh = [
            entry
            for entry, cursor in zip(entries, cursors, strict=True)
            if entry_order(entry.id) > entry_order(cursor or floor or b"0-0")
        ]
        if not fresh:
            return unapplied
        counted = []
        # The newest rules give the defaults, as they do for a read, whichever version the match was played under.
        game = self._catalog.newest(game_name)
        names = {change.document for entry in fresh for change in entry.event.changes}
        before = await transaction.documents(game, sorted(names))
        documents = dict(before)
        for entry_id, field, event in fresh:
            transaction.writes.append(("HSET", key("data-cursors"), field, entry_id))
            try:
                documents |= after_changes(documents, event.changes)
            except Refused as refusal:
                log.error("a result does not fit player data", match=event.match, player=event.player, why=refusal.code)
                if kept >= limits.UNAPPLIED_RESULTS_PER_PLAYER:
                    # It stays out of the tally, so `verify` reports it. The match's log still has it.
                    continue
                kept += 1
                unapplied.append(result := _set_aside(event, entry_time_ms(entry_id), refusal))
                encoded = PLAYER_DATA.encode(msgspec.to_builtins(result))
                transaction.writes.append(("HSET", key("data-unapplied"), event.match, encoded))
            counted.append(event.match)
        transaction.store(game, {name: document for name, document in documents.items() if document != before[name]})
        tally = encode_tally(decode_tally(tally).plus(counted))
        transaction.writes.append(("HSET", key("data"), tally_field(game_name), tally))
        return unapplied


def _set_aside(event: PlayerDataChanged, at_ms: int, refusal: Refused) -> Unapplied:
    return Unapplied(
        event.player, event.match, event.game, event.version, at_ms, event.changes, refusal.code, refusal.detail
    )
