"""`turnkeep export` while the cluster serves: under load, and with races forced before and after its instant."""

import asyncio
import contextlib
import json
import threading
import time

from tests.integration.player_data.game import game as shop
from tests.integration.player_data.test_cluster import GAME, coins
from tests.integration.player_data.test_transfer import deliver_and_die, win_as_partners
from tests.integration.storage.commands import count_in, jobs, until_the_clock_has_run
from tests.support.processes import LocalDeployment, wait_for
from tests.support.wire import Caller, play, start_chess, studio_at
from turnkeep.admin.transfer import export_file
from turnkeep.admin.transfer.inventory import is_match
from turnkeep.admin.transfer.records import Compacted, Key
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.formats import decode_record
from turnkeep.engine.packing import open_summary
from turnkeep.hosting import live_copy
from turnkeep.hosting.transfer import export_to
from turnkeep.matches.archive import Archive
from turnkeep.process.watchdog import Watchdog
from turnkeep.redis import RedisRouter
from turnkeep.redis.topology import Topology
from turnkeep.runtime.deployment import Deployment


def matches_and_players(file):
    matches, players = [], set()
    for record in export_file.read(file):
        if isinstance(record, Compacted):
            matches.append((record.match, decode_record(open_summary(record.summary).record)))
        elif isinstance(record, Key) and is_match(record.name):
            matches.append((record.name.rpartition(":")[2], decode_record(dict(record.items)["record"].encode())))
        elif isinstance(record, Key) and record.name.endswith("}:profile"):
            players.add(record.name.removeprefix("{player:").removesuffix("}:profile"))
    assert len(dict(matches)) == len(matches)
    return dict(matches), players


def faults(deployment, *flags):
    return json.loads(deployment.operate("verify", "--json", *GAME, *flags).stdout)["faults"]


def is_idle(deployment):
    return not any(
        deployment.redis.xlen(p.key("outbox")) or deployment.redis.zcard(p.key("ready")) for p in deployment.partitions
    )


@contextlib.contextmanager
def imported(redis, file, folder):
    """A cluster that runs on the file. It verifies before its servers start, and again once they have caught up."""
    folder.mkdir()
    archive = "--archive", folder / "archive"
    with LocalDeployment(redis, folder, 3, GAME) as new:
        assert new.operate("import", file, "--partitions", 3, *archive).returncode == 0
        assert faults(new, *archive) == []
        new.add_gateway(*archive)
        new.start(gateways=0)
        wait_for(lambda: is_idle(new), "the waiting events")
        yield new
        wait_for(lambda: is_idle(new), "the waiting events")
        assert faults(new, *archive) == []


def assert_wins_count_once(url, winner):
    """Returns how many there are."""
    studio, caller = studio_at(url), Caller(url)
    fed = [result["match"] for result in studio.get("/v1/server/results").json()["items"]]
    listed = caller.get(f"/v1/players/{winner.id}/matches").json()["items"]
    won = [match["id"] for match in listed if match["game"] == "shop" and match["status"] == "ended"]
    ratings = caller.get(f"/v1/players/{winner.id}/ratings").json()["items"]
    assert sorted(match for match in fed if match in won) == sorted(won)
    assert sum(own["wins"] for own in ratings if own["ladder"] == "shop.partners") == len(won)
    assert coins(studio, winner) == 5 + 10 * len(won)
    return len(won)


def ticket_of(player):
    return player.post("/v1/tickets", json={"game": "chess"}).raise_for_status().json()["id"]


async def test_races_before_and_after_the_instant_of_an_export(own_redis, shared_redis, tmp_path, monkeypatch):
    own_redis.client.config_set("repl-diskless-sync-delay", 0)
    file, archive = tmp_path / "all.jsonl", ("--archive", tmp_path / "archive")
    with LocalDeployment(own_redis, tmp_path, 2, GAME) as old:
        url = old.add_gateway(*archive).url
        old.add_worker("--compact-after-s", "0")
        old.wait_until_ready()
        studio = studio_at(url)
        players = ann, _, erased_before, erased_after = [Caller(url, name) for name in ("Ann", "Bob", "Cat", "Dan")]
        with jobs(old, *archive) as runner:
            win_as_partners(studio, players)
            wait_for(lambda: count_in(old, "archived") and is_idle(old), "archiving")
            # Killed, it could leave its job as started, and the partition would wait for that job's time limit.
            assert runner.stop() == 0
        white, black, running = start_chess(url, url, clock={"initial_s": 600})
        white_ms = play(white, black, running, "f3 e5")["view"]["clock"]["white_ms"]
        wait_for(lambda: is_idle(old), "empty outboxes")

        # Every later event waits behind an entry that cannot be read.
        blocks = {key: old.redis.xadd(key, {"fact": "?"}) for key in (p.key("outbox") for p in old.partitions)}
        counted, _ = win_as_partners(studio, players), win_as_partners(studio, players)
        seekers = [Caller(url, name) for name in ("Eve", "Fay")]
        tickets = [*map(ticket_of, seekers)]
        wait_for(lambda: any('"Paired"' in str(old.redis.xrange(key)) for key in blocks), "a pairing")
        old.workers[0].kill()
        stopped_s = time.monotonic()
        for key, entry_id in blocks.items():
            old.redis.xdel(key, entry_id)
        old.redis.zadd(old.keys.results.key("unapplied"), {"for deliver_and_die": 0})
        await deliver_and_die(old, {counted})
        old.redis.zadd(old.keys.jobs.key("erasures"), {f"{erased_before.id} 0": 2**42})

        def move_on():
            old.add_worker("--compact-after-s", "0")
            wait_for(old.is_balanced, "a worker")
            play(white, black, running, "g4 Qh4")
            win_as_partners(studio, [ann, *(Caller(url, "New") for _ in range(3))])
            assert erased_after.delete("/v1/account").status_code == 204
            with jobs(old, *archive):
                wait_for(lambda: count_in(old, "archived") >= 5, "archiving")

        async def fetch_and_move_on(*arguments, fetch=live_copy.fetch_snapshots):
            fetched = await fetch(*arguments)
            move_on()
            return fetched

        async def scan_twice(router, pattern, scan=RedisRouter.scan):
            async for page in scan(router, pattern):
                yield page
                yield page

        monkeypatch.setattr(live_copy, "fetch_snapshots", fetch_and_move_on)
        monkeypatch.setattr(RedisRouter, "scan", scan_twice)
        source = Deployment(Topology.from_url(old.redis_url), old.keys.prefix)
        await export_to(file, source, Archive(str(archive[1])), Catalog([shop]), Watchdog())

    matches, exported = matches_and_players(file)
    assert (len(matches), matches[running].ended) == (4, False)
    assert exported == {player.id for player in (*players, white, black, *seekers)} - {erased_before.id}
    away_ms = (time.monotonic() - stopped_s) * 1000
    with imported(shared_redis, file, tmp_path / "new") as new:
        url = new.urls[0]
        for player in (white, black, *seekers):
            player.http.base_url = url
        assert assert_wins_count_once(url, ann) == 3
        (paired,) = {
            seeker.get(f"/v1/tickets/{id}").json()["match"] for seeker, id in zip(seekers, tickets, strict=True)
        }
        assert Caller(url).listed(f"/v1/players/{seekers[0].id}/matches") == [paired]
        until_the_clock_has_run(white, running, white_ms)
        moved = white.send(running, "move", {"move": "e4"})
        earlier, later = studio_at(url).get(f"/v1/server/matches/{running}/log").json()["items"][-3::2]
        charged_ms = white_ms - moved["view"]["clock"]["white_ms"]
        assert 0 < charged_ms < later["at_ms"] - earlier["at_ms"] - away_ms


async def test_a_redis_cluster_is_exported_under_load(masters, own_redis, shared_redis, tmp_path):
    file, archive = tmp_path / "all.jsonl", ("--archive", tmp_path / "archive")
    winners, stop = [], threading.Event()

    def keep_playing(url):
        studio = studio_at(url)
        while not stop.is_set():
            players = [Caller(url, "Player") for _ in range(4)]
            for player in players[2:]:
                ticket_of(player)
            win_as_partners(studio, players)
            winners.append(players[0])

    with LocalDeployment(masters[0], tmp_path, 4, GAME) as old:
        old.redis_url = masters[0].url.replace("redis:", "redis+cluster:")
        url = old.add_gateway(*archive).url
        old.add_worker("--compact-after-s", "0")
        wait_for(lambda: Caller(url).get("/readyz").is_success, "a ready gateway")

        def export():
            try:
                wait_for(
                    lambda: any(master.client.keys(f"{old.keys.prefix}:*:forgotten") for master in masters), "archiving"
                )
                before = len(winners)
                return before, old.operate("export", file, *archive), len(winners)
            finally:
                stop.set()

        with jobs(old, *archive, "--jobs-redis", own_redis.url):
            load = [asyncio.to_thread(keep_playing, url) for _ in range(3)]
            (before, result, after), *_ = await asyncio.gather(asyncio.to_thread(export), *load)
    assert (result.returncode, after > before) == (0, True), result.stderr

    matches, players = matches_and_players(file)
    assert {seat for match in matches.values() for seat in match.seats if seat} <= players
    ended = {match.seats[0] for match in matches.values() if match.game == "shop" and match.ended}
    assert {winner.id for winner in winners[:before]} <= ended
    with imported(shared_redis, file, tmp_path / "new") as new:
        fed = [json.loads(fields["result"]) for _, fields in new.redis.xrange(new.keys.results.key("feed"))]
        studio = studio_at(new.urls[0])
        paid = [winner for winner in winners if winner.id in players and coins(studio, winner) == 15]
        ladder = new.keys.ladder("shop.partners")
        rated = int(new.redis.get(ladder.key("archived")) or 0) + new.redis.llen(ladder.key("log"))
        assert len(ended) <= len(paid) == rated == sum(result["game"] == "shop" for result in fed)
