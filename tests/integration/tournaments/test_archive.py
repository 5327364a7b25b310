"""An ended tournament in the archive: reading it, correcting it, and moving it to another cluster."""

import json

from tests.integration.tournaments.test_verify_and_transfer import Event
from tests.support.processes import LocalDeployment, wait_for
from turnkeep.hosting.connecting import connected_to_existing
from turnkeep.matches.archive import Archive
from turnkeep.redis.topology import Topology
from turnkeep.runtime.deployment import Deployment
from turnkeep.tournaments.archived import archive_tournament


def everything_shown(event):
    pages = ["", "/standings", "/standings?offset=1&limit=2", "/matches", "/matches?round=2", "/log"]
    return [event.get(path) for path in pages] + [
        player.get(f"/v1/tournaments/{event.id}").json()["you"] for player in event.players.values()
    ]


def parts_in_redis(cluster, event):
    return cluster.redis.exists(*(cluster.key(name, event.id) for name in ("entrants", "pairings", "standings")))


async def test_an_archived_tournament_is_read_corrected_and_exported_as_before(shared_redis, tmp_path):
    (tmp_path / "new").mkdir()
    archive, new_archive = tmp_path / "archive.sqlite", tmp_path / "new.sqlite"
    with LocalDeployment(shared_redis, tmp_path, 2) as old:
        old.add_gateway("--archive", str(archive))
        old.start(gateways=0)
        event = Event(old.urls[0], "swiss")
        for number in range(4):
            event.play(number)
        event.until_ended()
        deployment = Deployment(Topology.from_url(old.redis_url), old.keys.prefix)

        async def archived():
            async with connected_to_existing(deployment, "test") as router:
                while not await archive_tournament(router, deployment, Archive(str(archive)), event.id, 0):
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
