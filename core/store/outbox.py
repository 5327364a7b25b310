"""What a commit causes outside its partition. A fact is stored with the commit and relayed at least once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from turnkeep.engine.formats import read_versioned, versioned
from turnkeep.engine.live import Change
from turnkeep.store.keys import Partition
from turnkeep.store.link import Link
from turnkeep.store.scripts import Call

FACTS_PER_READ = 256


@dataclass(frozen=True)
class Fact:
    # A player has taken a seat; a match has begun to wait for players; it waits no longer.
    kind: Literal["seated", "opened", "closed"]
    match: str
    game: str
    player: str
    at_ms: int


def facts_of(match_id: str, change: Change) -> Iterator[bytes]:
    before, after = change.before, change.after

    def fact(kind: Literal["seated", "opened", "closed"], player: str | None) -> bytes:
        return versioned(vars(Fact(kind, match_id, after.game, player or "", after.changed_ms)))

    for player in after.seats:
        if player is not None and (before is None or player not in before.seats):
            yield fact("seated", player)
    if before is None and after.status == "open":
        yield fact("opened", after.seats[0])
    elif (before is None or before.status == "open") and after.status != "open":
        yield fact("closed", after.seats[0])


async def read_facts(link: Link, partitions: Sequence[Partition]) -> dict[Partition, list[tuple[bytes, Fact]]]:
    """The oldest facts, with their stream ids, of each partition that has any."""
    calls = [("XRANGE", partition.key("outbox"), "-", "+", "COUNT", FACTS_PER_READ) for partition in partitions]
    return {
        partition: [(fact_id, Fact(**read_versioned(fields[1]))) for fact_id, fields in entries]
        for partition, entries in zip(partitions, await link.call_all(calls), strict=True)
        if entries
    }


async def forget_facts(link: Link, relayed: Mapping[Partition, Sequence[tuple[bytes, Fact]]]) -> None:
    calls: list[Call] = [
        ("XDEL", each.key("outbox"), *(fact_id for fact_id, _ in facts)) for each, facts in relayed.items()
    ]
    await link.call_all(calls)
