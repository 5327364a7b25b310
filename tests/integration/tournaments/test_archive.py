"""An ended tournament in the archive: reading it, correcting it, and moving it to another cluster."""

import itertools
import json
from types import SimpleNamespace

from tests.integration.storage.servers import Postgres
from tests.integration.tournaments.test_verify_and_transfer import Event
from tests.support.processes import LocalDeployment, wait_for
from turnkeep import limits
from turnkeep.engine.stored_types import TOURNAMENT
from turnkeep.hosting.connecting import connected_to_existing
from turnkeep.matches.archive import Archive
from turnkeep.redis import Keys, RedisRouter
from turnkeep.redis.topology import Topology
from turnkeep.runtime.deployment import Deployment
from turnkeep.tournaments.archived import archive_tournament
from turnkeep.tournaments.model import Terms, Tournament
from turnkeep.tournaments.store import Tournaments


def everything_shown(event):
    pages = ["", "/standings", "/standings?offset=1&limit=2", "/matches", "/matches?round=2", "/log"]
    return [event.get(path) for path in pages] + [
        player.get(f"/v1/tournaments/{event.id}").json()["you"] for player in event.players.values()
    ]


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

        wait_for(lambda: old.redis.zscore(old.keys.cluster.key("ended-tournaments"), event.id), "the listing")
        before = everything_shown(event)
        assert await archived()
        assert everything_shown(event) == before

        stranger = next(iter(event.players.values()))
        assert (
            stranger.post(f"/v1/tournaments/{event.id}/correct", json={"number": 3, "places": [1, 1]}).status_code
            == 403
        )
        assert stranger.get("/v1/account/export").json()["tournaments"][0]["rank"]
        event.post("correct", number=3, places=[1, 1])
        assert (parts_in_redis(old, event), sum(event.points()), event.points().count(0.5)) == (3, 4, 2)
        assert await archived()
        corrected = everything_shown(event)
        assert corrected[1] != before[1]
        for process in old.workers + old.gateways:
            process.stop()
        assert old.operate("export", tmp_path / "all.jsonl", "--archive", archive).returncode == 0
    with LocalDeployment(shared_redis, tmp_path / "new", 3) as new:
        assert "Give --archive" in new.operate("import", tmp_path / "all.jsonl").stderr
        assert (
            new.operate("import", tmp_path / "all.jsonl", "--partitions", 3, "--archive", new_archive).returncode == 0
        )
        report = json.loads(new.operate("verify", "--json", "--archive", new_archive).stdout)
        assert (report["faults"], report["tournaments"], parts_in_redis(new, event)) == ([], 1, 0)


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
