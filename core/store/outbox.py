"""Facts on their way out of a partition. One is stored with its commit, and relayed at least once."""

from collections.abc import Mapping, Sequence

import msgspec

from turnkeep.engine.facts import Fact
from turnkeep.engine.formats import check_format
from turnkeep.store.keys import Partition
from turnkeep.store.link import Link
from turnkeep.store.scripts import Call

FACTS_PER_READ = 256

# By partition, each fact with its stream id.
Outgoing = Mapping[Partition, Sequence[tuple[bytes, Fact]]]

_DECODER: "msgspec.json.Decoder[Fact]" = msgspec.json.Decoder(Fact)


def encode_fact(fact: Fact) -> bytes:
    return msgspec.json.encode(fact)


async def read_facts(link: Link, partitions: Sequence[Partition]) -> Outgoing:
    """The oldest facts of each partition that has any."""
    calls = [("XRANGE", partition.key("outbox"), "-", "+", "COUNT", FACTS_PER_READ) for partition in partitions]
    return {
        partition: [(fact_id, decode_fact(fields[1])) for fact_id, fields in entries]
        for partition, entries in zip(partitions, await link.call_all(calls), strict=True)
        if entries
    }


async def forget_facts(link: Link, relayed: Outgoing) -> None:
    calls: list[Call] = [
        ("XDEL", partition.key("outbox"), *(fact_id for fact_id, _ in facts)) for partition, facts in relayed.items()
    ]
    await link.call_all(calls)


def decode_fact(stored: bytes | str) -> Fact:
    fact = _DECODER.decode(stored)
    check_format(fact.format)
    return fact
