"""An ended tournament in the archive: reading it, correcting it, and moving it to another cluster."""

import itertools
import json
import sqlite3
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import pytest

from tests.integration.storage.servers import Postgres
from tests.integration.tournaments.test_verify_and_transfer import Event
from tests.support.processes import LocalDeployment, wait_for
from turnkeep import limits
from turnkeep.engine.stored_types import TOURNAMENT
from turnkeep.hosting.connecting import connected_to_existing
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import claim_namespace
from turnkeep.matches.archive_rows import TOURNAMENTS
from turnkeep.redis import Keys, RedisRouter
from turnkeep.redis.topology import Topology
from turnkeep.refusals import Refused
from turnkeep.runtime.deployment import Deployment
from turnkeep.tournaments.archived import archive_tournament
from turnkeep.tournaments.forgetting import erase_forgotten, move_tournament
from turnkeep.tournaments.forgotten import Forgotten, TournamentIds, list_key, mark_call
from turnkeep.tournaments.model import Terms, Tournament, is_tournament_id, match_id_of, tournament_id_for
from turnkeep.tournaments.store import Tournaments


def everything_shown(event):
    pages = ["", "/standings", "/standings?offset=1&limit=2", "/matches", "/matches?round=2", "/log"]
    lists = ["/v1/tournaments?status=ended", f"/v1/tournaments?status=ended&game={event.get('')['game']}"]
    lists += [f"/v1/players/{player}/tournaments" for player in event.players]
    reader = next(iter(event.players.values()))
    listed = [reader.get(path).json()["items"] for path in lists]
    assert all([each["id"] for each in items] == [event.id] for items in listed)
    return (
        [event.get(path) for path in pages]
        + listed
        + [player.get(f"/v1/tournaments/{event.id}").json()["you"] for player in event.players.values()]
    )


def parts_in_redis(cluster, event):
    return cluster.redis.exists(*(cluster.key(name, event.id) for name in ("entrants", "pairings", "standings")))


async def test_an_archived_tournament_is_read_corrected_and_exported_as_before(shared_redis, tmp_path):
    (tmp_path / "new").mkdir()
    new_archive = tmp_path / "new.sqlite"
    with Postgres() as postgres, LocalDeployment(shared_redis, tmp_path, 2) as old:
        old.add_gateway("--archive", archive := postgres.url)
        old.start(gateways=0)
        event = Event(old.urls[0], "swiss")
        for number in range(4):
            event.play(number)
        event.until_ended()
        deployment = Deployment(Topology.from_url(old.redis_url), old.keys.prefix)

        async def archived():
            async with connected_to_existing(deployment, "test") as router:
                while not await archive_tournament(router, deployment, Archive(archive), event.id, 0):
                    pass
            return parts_in_redis(old, event) == 0

        async def forgotten():
            async with connected_to_existing(deployment, "test") as router:
                while old.redis.exists(old.key("match", event.id)):
                    await move_tournament(router, deployment, Archive(archive), event.id, 2**50)
            lists = old.redis.keys(f"{old.keys.prefix}:*tournaments")
            assert not any(old.redis.zscore(key, event.id) for key in lists)
            return old.redis.exists(old.key("spare", event.id)) == len(old.redis.keys(f"*{event.id}"))

        wait_for(lambda: old.redis.zscore(old.keys.cluster.key("ended-tournaments"), event.id), "the listing")
        before = everything_shown(event)
        assert await archived()
        assert everything_shown(event) == before
        async with connected_to_existing(deployment, "test") as router:
            namespace = await claim_namespace(router, old.keys, store := Archive(archive))
            # Another job's row, which this one may not replace.
            rows = [(event.id, "chess", event.organiser.id, 0, 2**50, "an earlier head")]
            await store.transact(lambda run: TOURNAMENTS.put(run, namespace, rows), writes=True)
            assert not await move_tournament(router, deployment, store, event.id, 2**50)
            await store.transact(lambda run: run("UPDATE turnkeep_tournaments SET read_ms = 0", ()), writes=True)
        assert await forgotten()
        assert everything_shown(event) == before

        old.redis.delete(old.key("spare", event.id))
        async with connected_to_existing(deployment, "test") as router:
            with pytest.raises(Refused) as refused:
                await TournamentIds(router, deployment, Archive(archive)).for_key(event.id)
            assert refused.value.code == "id_reused"
            spare = await TournamentIds(router, deployment, None).for_key(event.id)
            assert is_tournament_id(spare.id)
            assert spare.id != event.id

        stranger = next(iter(event.players.values()))
        assert (
            stranger.post(f"/v1/tournaments/{event.id}/correct", json={"number": 3, "places": [1, 1]}).status_code
            == 403
        )
        assert stranger.get("/v1/account/export").json()["tournaments"][0]["rank"]
        event.post("correct", number=3, places=[1, 1])
        assert (parts_in_redis(old, event), sum(event.points()), event.points().count(0.5)) == (3, 4, 2)
        assert await archived()
        assert await forgotten()
        assert stranger.post(f"/v1/tournaments/{event.id}/leave").json()["code"] == "tournament_ended"
        assert event.organiser.post(f"/v1/tournaments/{event.id}/join").json()["code"] == "tournament_ended"
        assert len(stranger.get(f"/v1/players/{event.organiser.id}/tournaments").json()["items"]) == 1
        assert await forgotten()
        corrected = everything_shown(event)
        assert corrected[1] != before[1]
        assert '[Event "Cup"]' in stranger.get(f"/v1/matches/{match_id_of(event.id, 0)}/pgn").text
        with postgres.unavailable():
            body = {"name": "Next", "game": "chess", "format": "knockout"}
            create = partial(stranger.post, "/v1/tournaments", json=body, headers={"Idempotency-Key": "next"})
            (new_id,) = {create().raise_for_status().json()["id"] for _ in range(2)}
            stranger.post(f"/v1/tournaments/{new_id}/join").raise_for_status()
            assert stranger.get(f"/v1/tournaments/{event.id}").status_code == 503
        for process in old.workers + old.gateways:
            process.stop()
        assert old.operate("export", tmp_path / "all.jsonl", "--archive", archive).returncode == 0
    with LocalDeployment(shared_redis, tmp_path / "new", 3) as new:
        assert "Give --archive" in new.operate("import", tmp_path / "all.jsonl").stderr
        assert (
            new.operate("import", tmp_path / "all.jsonl", "--partitions", 3, "--archive", new_archive).returncode == 0
        )
        report = json.loads(new.operate("verify", "--json", "--archive", new_archive).stdout)
        assert (report["faults"], report["tournaments"], parts_in_redis(new, event)) == ([], 2, 0)

        deployment = Deployment(Topology.from_url(new.redis_url), new.keys.prefix)
        async with connected_to_existing(deployment, "test") as router:
            store = Tournaments(router, deployment, archive := Archive(str(new_archive)))
            assert [each.terms.name for each in await store.of_player(event.organiser.id)] == ["Cup"]
            await erase_forgotten(router, deployment, archive, [event.organiser.id])
            assert [each.terms.name for each in await store.listed("ended")] == ["Tournament"]
        with closing(sqlite3.connect(new_archive)) as connection:
            rows = connection.execute("SELECT player FROM turnkeep_tournament_players")
            assert {player for (player,) in rows} == {*event.players}


async def test_every_page_of_a_list_is_right_wherever_its_entries_are(tmp_path):
    keys, router = Keys("test"), RedisRouter(Topology.in_memory(), "test")
    archive, key = Archive(str(tmp_path / "archive.sqlite")), list_key(keys, None)
    namespace, ids = await claim_namespace(router, keys, archive), [tournament_id_for("", None) for _ in range(12)]
    rows = [(ids[index], "chess", "", 100 - index, 0, "") for index in (3, 5, 6, 7, 9, 10)]
    await archive.transact(lambda run: TOURNAMENTS.put(run, namespace, rows), writes=True)
    await router.call_all([("ZADD", key, 100 - index, ids[index]) for index in (0, 1, 2, 4, 6, 8, 11)])
    await router.call(mark_call(key, 97))
    for offset, limit in itertools.product(range(14), (1, 2, 5)):
        assert await Forgotten(router, keys, archive).ended(None, 1, offset, limit) == ids[offset : offset + limit]
    assert await Forgotten(router, keys, None).ended(None, 1, 0, 3) == ids[:3]
    await router.close()


async def test_a_players_list_keeps_the_latest_and_those_that_an_erasure_needs(monkeypatch):
    monkeypatch.setattr(limits, "TOURNAMENTS_ON_PROFILE", 2)
    keys, router = Keys("test"), RedisRouter(Topology.in_memory(), "test")
    (partition,), clock = keys.partitions(1), itertools.count()
    store = Tournaments(router, SimpleNamespace(keys=keys, partition_of=lambda _: partition, now_ms=clock.__next__))
    for number, (creator, status) in enumerate([("ann", "ended"), ("bob", "running"), *[("bob", "ended")] * 4]):
        tournament = Tournament(f"t{number}", Terms(format="swiss"), creator, 0, status=status)
        await router.call(("HSET", store.key("match", tournament.id), "state", TOURNAMENT.encode_struct(tournament)))
        await store.note_players(tournament.id, ["ann"])
    assert [each.id for each in await store.of_player("ann")] == ["t5", "t4", "t1", "t0"]
    await router.close()
