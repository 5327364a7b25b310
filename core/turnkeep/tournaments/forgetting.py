"""The second step of archiving a tournament: Redis forgets its head, its log and its entries in lists.

Each step is durable before the next, and a reader looks in Redis first. So a crash at any point hides nothing.

    1  the archive gets the head, the log and the entries
    2  each list is marked (forgotten.py), and then loses its entry
    3  the head and the log leave Redis, unless they have changed

A command brings the head back, and it then goes the same way again.
"""

import secrets
from collections.abc import Collection
from functools import partial

from msgspec.structs import replace

from turnkeep import limits
from turnkeep.engine.stored_types import TOURNAMENT
from turnkeep.matches.archive import Archive, ArchiveUnavailable
from turnkeep.matches.archive_databases import Run
from turnkeep.matches.archive_index import check_namespace, claim_namespace
from turnkeep.matches.archive_rows import TOURNAMENT_PLAYERS, Row
from turnkeep.matches.forgetting import note_call
from turnkeep.redis import RedisRouter, Script
from turnkeep.runtime.delivered import delivered_before
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.seal import unless_sealed
from turnkeep.tournaments.archived import RETRY_MS, archive_tournament, ended_key, list_ended, open_copy
from turnkeep.tournaments.commands import Withdraw, envelope_for, queue
from turnkeep.tournaments.forgotten import Forgotten, Head, list_key, mark_call, own_list_key
from turnkeep.tournaments.rules import PLAIN_NAME
from turnkeep.tournaments.store import score_of

FORGET = Script(
    "redis/clock",
    "runtime/partition",
    "runtime/seal",
    "matches/spare_ids",
    "tournaments/unless_in_use",
    "tournaments/forget",
)
RECALL = Script("redis/clock", "runtime/partition", "runtime/seal", "matches/spare_ids", "tournaments/recall")

_KEY_KEPT_MS = limits.CREATION_KEY_DAYS * 24 * 3600 * 1000
# A job that was held up must not replace a later reading of the head.
_PUT = """INSERT INTO turnkeep_tournaments (shelf, id, game, creator, score, read_ms, head) VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (shelf, id) DO UPDATE SET score = excluded.score, read_ms = excluded.read_ms, head = excluded.head
    WHERE turnkeep_tournaments.read_ms <= excluded.read_ms"""
_HAS_HEAD = "SELECT 1 FROM turnkeep_tournaments WHERE shelf = ? AND id = ? AND head = ?"
_OF_PLAYER = "FROM turnkeep_tournament_players WHERE shelf = ? AND player = ?"
_OF_CREATOR = "SELECT id, head FROM turnkeep_tournaments WHERE shelf = ? AND creator = ?"
_REWRITE = "UPDATE turnkeep_tournaments SET head = ? WHERE shelf = ? AND id = ? AND head = ?"


async def move_tournament(
    router: RedisRouter, deployment: Deployment, archive: Archive, tournament_id: str, before_ms: int
) -> int:
    """Takes the next step, and returns 1 if there was one."""
    arguments = router, deployment, archive, tournament_id, before_ms
    return await archive_tournament(*arguments) or await _forget(*arguments)


async def read_head(router: RedisRouter, deployment: Deployment, tournament_id: str) -> Head | None:
    """From Redis. The log is that of these fields or of a later moment."""
    key = deployment.partition_of(tournament_id).key
    head = key(f"match:{tournament_id}")
    calls = ("HGETALL", head), ("LRANGE", key(f"log:{tournament_id}"), 0, -1), ("EXISTS", head)
    flat, log, is_there = await router.call_all([*map(unless_sealed, calls)])
    words = [word.decode() for word in flat]
    return (
        Head(dict(zip(words[::2], words[1::2], strict=True)), [*map(bytes.decode, log)]) if flat and is_there else None
    )


async def _forget(
    router: RedisRouter, deployment: Deployment, archive: Archive, tournament_id: str, before_ms: int
) -> int:
    keys, partition, read_ms = deployment.keys, deployment.partition_of(tournament_id), deployment.now_ms()
    if (head := await read_head(router, deployment, tournament_id)) is None:
        await _unlist(router, deployment, tournament_id)
        return 0
    # After the head, so that one which has just been recalled stays for a while.
    due_ms = await router.call(("ZSCORE", ended_key(deployment), tournament_id))
    if "archived" not in head.fields or due_ms is None or float(due_ms) > before_ms:
        return 0
    tournament = head.tournament
    ended_ms, score, terms = (
        max(tournament.ended_ms or 0, tournament.created_ms),
        score_of(tournament),
        tournament.terms,
    )
    # The partition's `forgotten_ms` would refuse the matches that an older event has yet to create.
    if ended_ms >= await delivered_before(router, deployment):
        return 0
    namespace = await claim_namespace(router, keys, archive)
    copy = await open_copy(router, deployment, archive, tournament_id, int(head.fields["archived"]))
    players = sorted({tournament.creator, *[name async for page in copy.pages("entrants") for name in page]})
    times = await router.call_all([("ZSCORE", own_list_key(keys, player), tournament_id) for player in players])
    # An erased player has no entry.
    entries = {player: int(float(at_ms)) for player, at_ms in zip(players, times, strict=True) if at_ms is not None}

    def work(run: Run) -> bool:
        listed = 0 if terms.private else score
        run(_PUT, (namespace, tournament_id, terms.game, tournament.creator, listed, read_ms, head.text))
        TOURNAMENT_PLAYERS.put(run, namespace, [(player, tournament_id, at_ms) for player, at_ms in entries.items()])
        return bool([*run(_HAS_HEAD, (namespace, tournament_id, head.text))])

    # Another job may have begun later and yet have read an earlier head.
    if not await archive.transact(work, writes=True):
        return 0
    lists = {own_list_key(keys, player): at_ms for player, at_ms in entries.items()}
    lists |= {list_key(keys, game): score for game in (None, terms.game)}
    # Matches share `forgotten_ms`, and their gateways must know that it is set.
    await router.call_all([note_call(keys, ended_ms, 0), *(mark_call(*item) for item in lists.items())])
    await router.call_all([("ZREM", key, tournament_id) for key in lists])
    if not await router.call(FORGET(partition.script_keys, tournament_id, head.fields["tip"], ended_ms, _KEY_KEPT_MS)):
        return 0
    await _unlist(router, deployment, tournament_id)
    return 1


async def _unlist(router: RedisRouter, deployment: Deployment, tournament_id: str) -> None:
    await router.call(("ZREM", ended_key(deployment), tournament_id))
    if await _is_in_redis(router, deployment, tournament_id):
        await list_ended(router, deployment, tournament_id, deployment.now_ms() + RETRY_MS)


async def recall(router: RedisRouter, deployment: Deployment, archive: Archive | None, tournament_id: str) -> bool:
    """Brings a forgotten head back to Redis. Returns whether the tournament exists."""
    # A recalled head stays for RETRY_MS. So until then, nobody can have changed it and had it forgotten again.
    until_ms = deployment.now_ms() + RETRY_MS // 2
    if await _is_in_redis(router, deployment, tournament_id):
        return True
    if not (head := (await Forgotten(router, deployment.keys, archive).heads([tournament_id])).get(tournament_id)):
        return False
    words = [word for field in (head.fields | {"tip": secrets.token_urlsafe(8)}).items() for word in field]
    call = RECALL(
        deployment.partition_of(tournament_id).script_keys, tournament_id, until_ms, len(words), *words, *head.log
    )
    # Before, in case of a crash, and after, in case a job has unlisted it in between.
    await list_ended(router, deployment, tournament_id, deployment.now_ms() + RETRY_MS)
    if not await router.call(call):
        raise ArchiveUnavailable("The archive is too busy or too slow.")
    await list_ended(router, deployment, tournament_id, deployment.now_ms() + RETRY_MS)
    return True


async def erase_forgotten(
    router: RedisRouter, deployment: Deployment, archive: Archive | None, players: Collection[str]
) -> None:
    """Deletes their entries, and the names that they typed. It writes only if there is something to change."""
    forgotten = Forgotten(router, deployment.keys, archive)
    if not await forgotten.ended_ms():
        return
    archive, namespace = await forgotten.open()
    await check_namespace(router, deployment.keys, archive)
    for player in players:
        if await archive.transact(partial(_run, f"SELECT 1 {_OF_PLAYER} LIMIT 1", (namespace, player))):
            await archive.transact(partial(_run, f"DELETE {_OF_PLAYER}", (namespace, player)), writes=True)
        rows = await archive.transact(partial(_run, _OF_CREATOR, (namespace, player)))
        # First, for a head that is in Redis too, and would replace its row.
        await queue(router, deployment, (envelope_for(str(row[0]), player, Withdraw(is_erased=True)) for row in rows))
        for row in rows:
            head = Head.in_row(row)
            if (tournament := head.tournament).terms.name != PLAIN_NAME:
                tournament.terms = replace(tournament.terms, name=PLAIN_NAME)
                head.fields["state"] = TOURNAMENT.encode_struct(tournament).decode()
                await archive.transact(partial(_run, _REWRITE, (head.text, namespace, *row)), writes=True)


def _run(statement: str, values: Row, run: Run) -> list[Row]:
    return [*run(statement, values)]


async def _is_in_redis(router: RedisRouter, deployment: Deployment, tournament_id: str) -> bool:
    head = deployment.partition_of(tournament_id).key(f"match:{tournament_id}")
    return bool(await router.call(unless_sealed(("EXISTS", head))))
