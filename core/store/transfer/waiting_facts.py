"""Facts that still wait in an outbox, and how each counts once although no relay's cursor is carried over.

A cursor names a partition and a place in its outbox, and neither survives an import. Most facts can be applied
again, in order, with no harm. Notices and results cannot, so an export leaves out those that have arrived.
"""

from collections.abc import Sequence

from turnkeep.engine.facts import Fact, Finished, Posted, Rated, Told
from turnkeep.store.keys import Keys, Partition, Slot
from turnkeep.store.link import Link
from turnkeep.store.outbox import decode_fact


def match_of_fact(stored: str) -> str:
    match fact := decode_fact(stored):
        case Told() | Posted():
            return str(fact.notice["match"])
        case Finished():
            return str(fact.result["match"])
        case Rated():
            return fact.result.match
        case _:
            return fact.match


def without_cursors(fields: Sequence[list[bytes]]) -> list[list[bytes]]:
    """Of a receiver's `cursors`, the numbers of its last notice and its last result."""
    return [field for field in fields if not field[0].isdigit()]


async def not_arrived(link: Link, keys: Keys, source: Partition, entries: Sequence[list[bytes]]) -> list[list[bytes]]:
    receivers = {entry[0]: slot for entry in entries if (slot := _appended_to(keys, decode_fact(entry[2])))}
    cursors = await link.call_all([("HGET", slot.key("cursors"), source.number) for slot in receivers.values()])
    arrived = {each for each, at in zip(receivers, cursors, strict=True) if at and _place(each) <= _place(at)}
    return [entry for entry in entries if entry[0] not in arrived]


def _appended_to(keys: Keys, fact: Fact) -> Slot | None:
    match fact:
        case Told():
            return keys.player(fact.player)
        case Posted():
            return keys.board(fact.game)
        case Finished():
            return keys.results
    return None


def _place(stream_id: bytes) -> list[int]:
    return [*map(int, stream_id.split(b"-"))]
