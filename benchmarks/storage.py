"""What an ended chess game of 80 plies costs in Redis: whole, compacted and archived.

The games are random, which packs worse than real play. Each command has a random id, as the clients give it,
and thinking times are spread as in a rapid game.
"""

import random
import secrets
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from typing import Any

import chess

from benchmarks.figures import Figure
from benchmarks.harness import Options, scratch_redis
from turnkeep.engine.formats import Entry, Origin, encode_entry, encode_origin, encode_record
from turnkeep.engine.live import LiveMatch
from turnkeep.engine.outages import OutageLog
from turnkeep.games.chess import game
from turnkeep.ids import new_id
from turnkeep.jsontext import canonical
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import archive_batch
from turnkeep.matches.projections import project
from turnkeep.matches.reading import read_matches
from turnkeep.process.watchdog import Watchdog
from turnkeep.ratings.ladders import LadderStore
from turnkeep.redis import Call, RedisRouter
from turnkeep.redis.topology import Topology
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.events import MatchListed, Result
from turnkeep.runtime.mailbox import Envelope
from turnkeep_lab.load.scripts import random_scripts
from turnkeep_workers.compactor import Compactor

GAMES = 300
PLIES = 80
LISTED_GAMES, LISTED_PLAYERS = 20_000, 100
NOTATIONS: dict[str, Callable[[chess.Board, str], dict[str, Any]]] = {
    "from and to": lambda _, uci: {"from": uci[:2], "to": uci[2:4]} | ({"promotion": uci[4]} if uci[4:] else {}),
    "UCI": lambda _, uci: {"move": uci},
    "SAN": lambda board, uci: {"move": board.san_and_push(chess.Move.from_uci(uci))},
}


def writes_of_match(
    deployment: Deployment, match_id: str, moves: list[dict[str, Any]], rng: random.Random
) -> list[Call]:
    """The writes that commits would leave behind, except for the last frames."""
    players, now_ms = [new_id(), new_id()], deployment.now_ms() - 86_400_000
    origin = Origin("chess", game.version, secrets.token_urlsafe(16))
    options = canonical({"color": "white", "rated": True, "clock": {"initial_s": 1800, "increment_s": 2}})
    entry = Entry("create", "chess", now_ms, now_ms, 0, players[0], secrets.token_urlsafe(12), options)
    match = LiveMatch.create(match_id, game, origin, entry, Watchdog())
    log = [encode_origin(origin), encode_entry(entry)]
    script = [(1, "join", {}), (0, "ready", {}), (1, "ready", {}), *((n % 2, "move", m) for n, m in enumerate(moves))]
    for seat, name, params in [*script, (0, "resign", {})]:
        match.committed(match.record.changed_ms + rng.randrange(3))
        now_ms += int(rng.lognormvariate(8.5, 1))
        received_ms, command_id = now_ms - rng.randrange(3), secrets.token_urlsafe(12)
        entry = Entry("command", name, received_ms, now_ms, 0, players[seat], command_id, canonical(params))
        match.command(entry, OutageLog(), Envelope("command", name, players[seat], "Name"))
        log.append(encode_entry(entry))
    key, tip = deployment.partition_of(match_id).key, f"{secrets.token_urlsafe(6)}{match.record.seq}"
    head = "tip", tip, "committed_ms", now_ms, "record", encode_record(match.record), "state", match.state_json
    return [
        ("HSET", key(f"match:{match_id}"), *head),
        ("RPUSH", key(f"log:{match_id}"), *log),
        ("ZADD", key("ended"), now_ms, match_id),
    ]


async def empty_deployment(url: str) -> tuple[Deployment, RedisRouter]:
    deployment = Deployment(Topology.from_url(url), "turnkeep", 1)
    router = RedisRouter(deployment.topology, "benchmark")
    await router.call(("FLUSHALL",))
    await deployment.sync_settings(router)
    return deployment, router


async def forms(url: str, archive: Archive, notation: str, games: int) -> dict[str, list[Figure]]:
    deployment, router = await empty_deployment(url)
    rng = random.Random(1)
    (partition,) = deployment.partitions
    scripts = [script for script in random_scripts(2 * games, PLIES + 1, 1) if len(script.moves) > PLIES][:games]
    ids = [new_id() for _ in scripts]
    for match_id, script in zip(ids, scripts, strict=True):
        board = chess.Board()
        await router.call_all(
            writes_of_match(deployment, match_id, [NOTATIONS[notation](board, m) for m in script.moves[:-1]], rng)
        )

    async def usage(*names: str) -> list[int]:
        return [
            n or 0 for n in await router.call_all([("MEMORY", "USAGE", partition.key(n), "SAMPLES", 0) for n in names])
        ]

    async def report(form: str, index: str, step: Callable[[], Awaitable[int]] | None) -> list[Figure]:
        start_s = time.perf_counter()
        while step and await step():
            pass
        rate = [Figure("  reached at", "games a second", [len(ids) / (time.perf_counter() - start_s)])] if step else []
        sizes = [sum(await usage(f"match:{match_id}", f"log:{match_id}")) for match_id in ids]
        reads_ms = []
        for _ in range(200):
            start_s = time.perf_counter()
            assert all(
                stored and stored.state for stored in await read_matches(router, deployment, ids[:50], None, archive)
            )
            reads_ms.append((time.perf_counter() - start_s) * 1000)
        return [
            Figure(f"{form}, with moves sent as {notation}", "B a game", sizes),
            Figure("  its index", "B a game", [sum(await usage(index)) // len(ids)]),
            Figure("  reading 50", "ms", [statistics.median(reads_ms)]),
            *rate,
        ]

    steps: dict[str, tuple[str, Callable[[], Awaitable[int]] | None]] = {
        "whole": ("ended", None),
        "compacted": ("compacted", Compactor(router, deployment, lambda: [partition], 0).compact_some),
        "archived": ("archived", lambda: archive_batch(router, deployment, archive, partition, deployment.now_ms())),
    }
    figures = {form: await report(form, index, step) for form, (index, step) in steps.items()}
    await router.close()
    return figures


async def permanent_data(url: str) -> list[Figure]:
    """Players' lists and the ladder. Ratings' histories and the feed of results are bounded, and are left out."""
    deployment, router = await empty_deployment(url)
    rng = random.Random(1)
    keys, now_ms, players = deployment.keys, deployment.now_ms(), [new_id() for _ in range(LISTED_PLAYERS)]
    results = [Result(new_id(), now_ms + n, tuple(rng.sample(players, 2)), (1, 2)) for n in range(LISTED_GAMES)]
    events = [MatchListed(result.match, player, result.at_ms) for result in results for player in result.players]
    # Without a profile a player counts as deleted, and gets no lists.
    await router.call_all([("HSET", keys.player(player).key("profile"), "name", "Player") for player in players])
    await project(router, keys, {deployment.partitions[0]: [(b"%d-0" % n, event) for n, event in enumerate(events, 1)]})
    await LadderStore(router, keys, "chess").record(results, None)
    lists = [keys.player(player).key(name) for player in players for name in ("matches", "public-matches")]
    figures = []
    for what, names in ("players' lists", lists), ("the ladder", [*map(keys.ladder("chess").key, ("log", "counted"))]):
        sizes = await router.call_all([("MEMORY", "USAGE", name, "SAMPLES", 0) for name in names])
        figures.append(Figure(f"in {what}", "B a game", [sum(sizes) // LISTED_GAMES]))
    await router.close()
    return figures


async def measure(options: Options) -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder, scratch_redis() as url:
        archive, games = Archive(f"{folder}/archive.sqlite"), options.scaled(GAMES)
        usual, *others = [await forms(url, archive, notation, games) for notation in NOTATIONS]
        figures = [figure for form in usual.values() for figure in form]
        return [*figures, *(other["compacted"][0] for other in others), *await permanent_data(url)]
