"""The second step of archiving: Redis forgets an archived match, so that its memory does not grow with history.

Each step is durable before the next, and a reader looks in Redis first. So a crash at any point hides nothing.

    1  the archive gets the match's id and its players' list entries
    2  `{cluster}:forgotten` says that the archive must be asked about matches that ended by then
    3  the entries leave the players' lists
    4  the id leaves the partition's index

Workers have no archive. So a match waits while any outbox has an event from before its end, which could list it or
create it again.
"""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Mapping

from turnkeep import limits
from turnkeep.engine.formats import decode_record
from turnkeep.engine.packing import Packed, open_summary
from turnkeep.engine.played import UNREADABLE
from turnkeep.engine.stored_types import RECORD
from turnkeep.game.record import Record
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_databases import Run
from turnkeep.matches.archive_index import MissingFromArchive, claim_namespace
from turnkeep.matches.archived_lists import ALL, PUBLIC, Row, add_rows, trim_call
from turnkeep.matches.projections import INBOX_TTL_MS
from turnkeep.redis import Call, Keys, RedisRouter, Script
from turnkeep.runtime.delivered import delivered_before
from turnkeep.runtime.deployment import Deployment

FORGET = Script("redis/clock", "runtime/partition", "runtime/seal", "matches/spare_ids", "matches/forget")
NOTE_FORGOTTEN = Script("matches/note_forgotten")

_MATCHES_PER_BATCH = 100
_DAY_MS = 24 * 3600 * 1000
_ADD = "INSERT INTO turnkeep_forgotten (shelf, id, ended_ms) VALUES (?, ?, ?) ON CONFLICT (shelf, id) DO NOTHING"


async def partitions_to_forget_in(router: RedisRouter, deployment: Deployment, _before_ms: int) -> list[str]:
    """None before the version switch: release 0.1 would call a forgotten match unknown."""
    partitions = deployment.partitions if RECORD.in_use > 1 else []
    found = await router.call_all([("EXISTS", partition.key("archived")) for partition in partitions])
    return [str(partition.number) for partition, exists in zip(partitions, found, strict=True) if exists]


async def forget_batch(
    router: RedisRouter, deployment: Deployment, archive: Archive, number: str, _before_ms: int = 0
) -> int:
    """Forgets a batch of one partition's archived matches, and returns how many."""
    keys, partition = deployment.keys, next((one for one in deployment.partitions if one.number == int(number)), None)
    if not (
        partition and (members := await router.call(("SRANDMEMBER", partition.key("archived"), _MATCHES_PER_BATCH)))
    ):
        return 0
    namespace, ids = await claim_namespace(router, keys, archive), [member.decode() for member in members]
    if not (records := _records(await archive.get(namespace, ids, with_history=False))):
        # They stay in the index, where `verify` finds them.
        raise MissingFromArchive(f"The archive at {archive.description} has lost match {ids[0]}, or it is damaged.")
    delivered_ms = await delivered_before(router, deployment)
    if not (ends := {match: own.changed_ms for match, own in records.items() if own.changed_ms < delivered_ms}):
        return 0
    rows, ended_ms = await _listed(router, keys, {match: records[match] for match in ends}), max(ends.values())
    await store_forgotten(archive, namespace, ends, rows)
    await router.call(note_call(keys, ended_ms, 0))
    # The day allows for a shard whose clock is set back.
    await router.call_all(trim_calls(keys, rows, delivered_ms - _DAY_MS))
    pairs = (word for pair in ends.items() for word in pair)
    count: int = await router.call(FORGET(partition.script_keys, ended_ms, limits.CREATION_KEY_DAYS * _DAY_MS, *pairs))
    await router.call(note_call(keys, ended_ms, count))
    return count


async def store_forgotten(archive: Archive, namespace: str, ends: Mapping[str, int], rows: Iterable[Row]) -> None:
    """Takes matches with the times at which they ended, and their players' entries."""

    def work(run: Run) -> None:
        # In order, so that two jobs with the same matches cannot deadlock.
        for match_id, ended_ms in sorted(ends.items()):
            run(_ADD, (namespace, match_id, ended_ms))
        add_rows(run, namespace, sorted(rows))

    await archive.transact(work, writes=True)


def note_call(keys: Keys, ended_ms: int, count: int) -> Call:
    return NOTE_FORGOTTEN(keys.cluster.guarded("forgotten"), ended_ms, count)


def trim_calls(keys: Keys, rows: Iterable[Row], floor_ms: int = 0) -> list[Call]:
    by_player = defaultdict(list)
    for row in rows:
        by_player[row.player].append(row)
    return [trim_call(keys, player, own, floor_ms, INBOX_TTL_MS) for player, own in by_player.items()]


def _records(found: Mapping[str, Packed]) -> dict[str, Record]:
    """Leaves out those that cannot be read."""
    records = {}
    for match_id, packed in found.items():
        with contextlib.suppress(*UNREADABLE):
            records[match_id] = decode_record(open_summary(packed.summary).record)
    return records


async def _listed(router: RedisRouter, keys: Keys, records: Mapping[str, Record]) -> list[Row]:
    """The entries that Redis has. An erased player has none."""
    seats = [(player, match) for match, record in records.items() for player in {*record.seats} if player]
    calls = [("ZSCORE", keys.player(player).key(name), match) for player, match in seats for name in (ALL, PUBLIC)]
    scores = await router.call_all(calls)
    return [
        Row(*seat, int(float(at_ms)), public_ms is not None)
        for seat, at_ms, public_ms in zip(seats, scores[::2], scores[1::2], strict=True)
        if at_ms is not None
    ]
