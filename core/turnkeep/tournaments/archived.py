"""Moves an ended tournament's entrants, pairings and standings to the archive, and back for a correction.

Its head follows later (forgetting.py), and its field `archived` has the `seq` of the archive's copy. While that is set,
nobody reads the three keys. Earlier copies stay, since a backup of Redis may name one.
A copy's rows are by part and name:

    entrants   a player    as in Redis
    pairings   a number    as in Redis
    standings  an index    the member of the sorted set
    ranks      an entrant  its rank
"""

import secrets
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass

from turnkeep.engine.stored_types import TOURNAMENT
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import MissingFromArchive, check_namespace, claim_namespace, open_for_reading
from turnkeep.matches.archive_rows import TOURNAMENT_PARTS, Row
from turnkeep.redis import RedisRouter, Script
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.seal import unless_sealed
from turnkeep.runtime.waiting_events import waiting_events
from turnkeep.tournaments.model import Tournament

MARK_ARCHIVED = Script(
    "redis/clock", "runtime/partition", "runtime/seal", "tournaments/unless_in_use", "tournaments/mark_archived"
)
RESTORE = Script("redis/clock", "runtime/partition", "runtime/seal", "tournaments/restore")

_PARTS = "entrants", "pairings", "standings"
_PAGE = 250
_DUE_AT_ONCE = 100
RETRY_MS = 60_000
# Every copy has this row, so a missing copy is not taken for an empty one.
_COMPLETE = "copy", "complete"


@dataclass
class Copy:
    archive: Archive
    namespace: str
    tournament_id: str
    seq: int

    async def get(self, part: str, names: Iterable[str | int]) -> list[bytes | None]:
        wanted = [*map(str, names)]
        rows = await TOURNAMENT_PARTS.get(self.archive, self.namespace, (self.tournament_id, self.seq, part), wanted)
        found = {name: str(value).encode() for *_, name, value in rows}
        return [*map(found.get, wanted)]

    async def pages(self, part: str) -> AsyncIterator[dict[str, bytes]]:
        async for rows in TOURNAMENT_PARTS.pages(self.archive, self.namespace, (self.tournament_id, self.seq, part)):
            yield {str(name): str(value).encode() for *_, name, value in rows}


async def open_copy(
    router: RedisRouter, deployment: Deployment, archive: Archive | None, tournament_id: str, seq: int
) -> Copy:
    copy = Copy(*await open_for_reading(router, deployment.keys, archive), tournament_id, seq)
    if await copy.get(_COMPLETE[0], _COMPLETE[1:]) == [None]:
        await check_namespace(router, deployment.keys, archive)
        cause = f"The archive at {copy.archive.description} has lost tournament {tournament_id}."
        raise MissingFromArchive(cause, "lacks it at present")
    return copy


async def list_ended(router: RedisRouter, deployment: Deployment, tournament_id: str, at_ms: int) -> None:
    await router.call(("ZADD", ended_key(deployment), "GT", at_ms, tournament_id))


async def tournaments_to_archive(router: RedisRouter, deployment: Deployment, before_ms: int) -> list[str]:
    ids = await router.call(("ZRANGE", ended_key(deployment), 0, before_ms, "BYSCORE", "LIMIT", 0, _DUE_AT_ONCE))
    return [each.decode() for each in ids]


async def archive_tournament(
    router: RedisRouter, deployment: Deployment, archive: Archive, tournament_id: str, before_ms: int
) -> int:
    """Returns 1 if it archived it. A crash at any point is safe."""
    partition = deployment.partition_of(tournament_id)
    head, *parts = (partition.key(f"{name}:{tournament_id}") for name in ("match", *_PARTS))
    tip, state, archived = await router.call(unless_sealed(("HMGET", head, "tip", "state", "archived")))
    if archived or not state:
        return 0
    tournament = TOURNAMENT.decode_struct(state, Tournament)
    rows = [(tournament_id, tournament.seq, *row) async for row in _rows(router, *parts)]
    # Workers have no archive, so they must have finished with it.
    is_busy = tournament.is_planning or any(
        getattr(event, "tournament", None) == tournament_id for event in await waiting_events(router, [partition])
    )
    if not is_busy and await router.call(("HGET", head, "tip")) == tip:
        namespace = await claim_namespace(router, deployment.keys, archive)
        await archive.transact(lambda run: TOURNAMENT_PARTS.put(run, namespace, rows), writes=True)
        new_tip = secrets.token_urlsafe(8)
        if await router.call(MARK_ARCHIVED(partition.script_keys, tournament_id, tip, new_tip, tournament.seq)):
            return 1
    await list_ended(router, deployment, tournament_id, before_ms + RETRY_MS)
    return 0


async def restore(router: RedisRouter, deployment: Deployment, archive: Archive | None, tournament_id: str) -> None:
    """Does nothing unless it is archived. It returns to the archive in due course."""
    partition = deployment.partition_of(tournament_id)
    if (seq := await router.call(unless_sealed(("HGET", partition.key(f"match:{tournament_id}"), "archived")))) is None:
        return
    copy = await open_copy(router, deployment, archive, tournament_id, int(seq))
    for part in _PARTS:
        async for page in copy.pages(part):
            words = (word for name, value in page.items() for word in ("0" if part == "standings" else name, value))
            await router.call(RESTORE(partition.script_keys, tournament_id, seq, part, *words))
    await router.call(RESTORE(partition.script_keys, tournament_id, seq, "done", secrets.token_urlsafe(8)))
    await list_ended(router, deployment, tournament_id, deployment.now_ms() + RETRY_MS)


async def _rows(router: RedisRouter, entrants: str, pairings: str, standings: str) -> AsyncIterator[Row]:
    yield *_COMPLETE, ""
    for part, key in ("entrants", entrants), ("pairings", pairings):
        fields: dict[bytes, bytes] = {}
        cursor = None
        while cursor != b"0":
            cursor, flat = await router.call(("HSCAN", key, cursor or 0, "COUNT", _PAGE))
            fields |= zip(flat[::2], flat[1::2], strict=True)
        for name, value in fields.items():
            yield part, name.decode(), value.decode()
    members: list[str] = []
    while page := await router.call(("ZRANGE", standings, len(members), len(members) + _PAGE - 1)):
        members += map(bytes.decode, page)
    rank_of: dict[str, int] = {}
    for index, member in enumerate(members):
        score, _, entrant_id = member.split(" ")
        yield "standings", str(index), member
        yield "ranks", entrant_id, str(rank_of.setdefault(score, index + 1))


def ended_key(deployment: Deployment) -> str:
    return deployment.keys.cluster.key("ended-tournaments")
