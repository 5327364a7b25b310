"""Real processes serve a match alike whether it is whole, compacted or archived."""

import contextlib
import json
import signal
import sqlite3
import subprocess
import sys

import pytest
from rq import Queue
from rq.serializers import JSONSerializer

from tests.integration.storage.commands import count_in, failure, jobs
from tests.integration.storage.servers import SQLiteFile
from tests.support.processes import ENVIRONMENT, TURNKEEP, Process, free_port, game_flags, needs, turnkeep, wait_for
from tests.support.wire import Caller, play, problem, start_chess, studio_at
from turnkeep.hosting.private_redis import find_server

CREATE = {"json": {"game": "chess", "options": {"color": "white"}}, "headers": {"Idempotency-Key": "my match"}}


class EndedMatches:
    """A public match and a private one, both ended."""

    def __init__(self, url):
        self.white, self.black, self.private = start_chess(url, url, private=True, clock={"initial_s": 600})
        self.outsider, self.studio = Caller(url, "Outsider"), studio_at(url)
        self.public = self.white.post("/v1/matches", **CREATE).json()["id"]
        for player, name in ((self.black, "join"), (self.white, "ready"), (self.black, "ready")):
            player.send(self.public, name)
        for match in (self.public, self.private):
            play(self.white, self.black, match, "f3 e5 g4 Qh4")
        wait_for(lambda: len(self.black.listed(f"/v1/players/{self.black.id}/matches")) == 2, "the list")

    async def answers(self):
        found = []
        for caller in (self.white, self.outsider):
            responses = [caller.get(f"/v1/players/{self.white.id}/matches")]
            for match in (self.public, self.private, "a" * 16):
                paths = ("", "?at=1", "?at=6", "?at=99", "/pgn")
                responses += [caller.get(f"/v1/matches/{match}{path}") for path in paths]
                responses.append(caller.post(f"/v1/matches/{match}/queries/legal"))
                async with caller.socket() as socket:
                    found.append(await socket.ask(op="watch", match=match))
            found += [(response.status_code, response.text) for response in responses]
        for match in (self.public, self.private):
            found += [self.studio.get(f"/v1/server/matches/{match}/log?offset={n}&limit=5").json() for n in (0, 5, 50)]
        # Only the ids of the commands are forgotten.
        return json.loads(json.dumps(found), object_hook=lambda fields: fields | {"command_id": None})

    async def assert_refuses_commands(self):
        attempts = [(self.white, self.public), (self.black, self.private), (self.outsider, self.private)]
        codes = ["match_ended", "match_ended", "unknown_match", "unknown_match"]
        for (caller, match), code in zip([*attempts, (self.white, "a" * 16)], codes, strict=True):
            assert problem(caller.attempt(match, "resign"))[1] == code
            async with caller.socket() as socket:
                assert (await socket.ask(op="command", id="c", match=match, name="resign"))["code"] == code


async def test_every_route_answers_as_before_and_an_unavailable_archive_hides_nothing(deployment, database):
    url = deployment.add_gateway("--archive", database.url).url
    deployment.start(gateways=0)
    matches = EndedMatches(url)
    whole = await matches.answers()
    assert (
        sum("Qh4#" in str(answer) for answer in whole),
        matches.white.post("/v1/matches", **CREATE).status_code,
    ) == (3, 201)

    deployment.workers[0].stop()
    deployment.add_worker("--compact-after-s", "0")
    wait_for(lambda: count_in(deployment, "compacted") == 2, "compaction")
    assert await matches.answers() == whole
    await matches.assert_refuses_commands()
    assert problem(matches.white.post("/v1/matches", **CREATE)) == (409, "id_reused")

    with jobs(deployment, "--archive", database.url) as runner:
        wait_for(lambda: count_in(deployment, "archived") == 2, "archiving")
        runner.popen.terminate()
        await matches.assert_refuses_commands()
        assert problem(matches.white.post("/v1/matches", **CREATE)) == (409, "id_reused")
        assert await matches.answers() == whole
        assert (runner.popen.wait(), "Traceback" in runner.log, "hunter2" in runner.log) == (0, False, False)
    assert deployment.redis.keys(f"*{matches.public}*") == deployment.redis.keys(f"*:spare:{matches.public}")
    assert deployment.redis.keys(f"{deployment.keys.prefix}:*matches") == []
    exported = matches.white.get("/v1/account/export").json()["matches"]
    assert [match["id"] for match in exported] == [matches.private, matches.public]

    with database.unavailable():
        listed = matches.white.get(f"/v1/players/{matches.white.id}/matches")
        for response in (
            listed,
            matches.white.get(f"/v1/matches/{matches.public}"),
            matches.white.attempt(matches.public, "resign"),
        ):
            assert problem(response) == (503, "unavailable")
        assert problem(matches.white.get(f"/v1/matches/{'a' * 16}")) == (503, "unavailable")
        assert problem(matches.white.get("/v1/matches/no-such-form")) == (404, "unknown_match")
        assert problem(matches.white.post("/v1/matches", **CREATE)) == (409, "id_reused")
        anew = CREATE | {"headers": {"Idempotency-Key": "during the outage"}}
        created = matches.white.post("/v1/matches", **anew).json()["id"]
        white, _, fresh = game = start_chess(url, url)
        play(*game, "f3 e5 g4 Qh4")
        assert white.post(f"/v1/matches/{fresh}/rematch").is_success
    assert matches.white.post("/v1/matches", **anew).json()["id"] == created
    assert problem(matches.white.post("/v1/matches", **CREATE)) == (409, "id_reused")
    assert matches.white.match(matches.public)["status"] == "ended"


def end_a_match(deployment, archive):
    """Plays it on a new gateway that has no archive, and returns a job runner that will archive it."""
    url = deployment.add_gateway().url
    deployment.add_worker("--compact-after-s", "0")
    deployment.wait_until_ready()
    white, _, match = game = start_chess(url, url)
    play(*game, "f3 e5 g4 Qh4")
    return white, match, jobs(deployment, "--archive", archive)


def test_a_process_without_the_archive_or_with_another_says_so(deployment, tmp_path):
    right, wrong = tmp_path / "right", tmp_path / "wrong"
    white, match, runner = end_a_match(deployment, right)
    with runner:
        wait_for(lambda: count_in(deployment, "archived"), "archiving")
    response = white.get(f"/v1/matches/{match}")
    assert (problem(response), "started without" in response.text) == ((503, "unavailable"), True)
    assert "is not this cluster's" in failure("jobs", *deployment.place, "--archive", wrong)
    up = "up", *deployment.place, "--port", 0, "--data-dir", tmp_path / "data"
    assert "is not this cluster's" in failure(*up, "--archive", wrong)
    misconfigured = deployment.add_gateway("--archive", wrong)
    assert "Give the --archive" in failure("verify", *deployment.place)
    assert "Give the --archive" in failure("inspect", match, *deployment.place)
    assert "is not the one" in Caller(misconfigured.url).get(f"/v1/matches/{match}").json()["detail"]
    wait_for(lambda: f"{wrong} is not this cluster's" in misconfigured.log, "the gateway's warning")

    verify = "verify", *deployment.place, *game_flags(), "--archive", right
    assert turnkeep(*verify).stdout.startswith("Replayed 1 matches")
    with contextlib.closing(sqlite3.connect(right, isolation_level=None)) as connection:
        connection.execute("DELETE FROM turnkeep_listings WHERE player = ?", (white.id,))
        assert f"FAULT match {match} is missing from" in turnkeep(*verify).stdout
        assert turnkeep(*verify, "--repair").returncode == 0
        assert connection.execute("SELECT count(*), sum(is_public) FROM turnkeep_listings").fetchall() == [(2, 2)]
        assert deployment.redis.keys(f"{deployment.keys.prefix}:*matches") == []
        connection.execute("DELETE FROM turnkeep_forgotten")
    deployment.redis.sadd(deployment.partition_of("b" * 16).key("archived"), "b" * 16)
    faults = turnkeep(*verify).stdout
    assert f"FAULT match {'b' * 16} is missing from the archive" in faults
    assert "FAULT the archive has lost 1 of 1 matches" in faults


def test_a_job_is_retried_and_then_kept_in_the_failed_registry_of_rq(deployment, shared_redis, tmp_path):
    (blocker := tmp_path / "not a folder").touch()
    _, _, runner = end_a_match(deployment, blocker / "archive")
    client = type(shared_redis.client).from_url(shared_redis.url)
    queue = Queue(f"{deployment.keys.prefix}-archive", client, serializer=JSONSerializer)
    with runner, client:

        def failed_for_good():
            # The pauses between the retries are cut short.
            for job_id in queue.scheduled_job_registry.get_job_ids():
                client.zadd(queue.scheduled_job_registry.key, {job_id: 1}, xx=True)
            return queue.failed_job_registry.get_job_ids()

        (job_id,) = wait_for(failed_for_good, "the job to fail")
        assert runner.log.count('"job failed"') == 5
        assert "Cannot use the archive" in queue.fetch_job(job_id).latest_result().exc_string
        rq = [sys.executable, "-m", "rq.cli"]
        shown = subprocess.run([*rq, "info", "--url", shared_redis.url, queue.name], capture_output=True, text=True)
        assert ("1 failed" in shown.stdout, "1 workers" in shown.stdout) == (True, True), shown
        assert count_in(deployment, "compacted") == 1
        blocker.unlink()
        again = ["requeue", "--url", shared_redis.url, "--serializer", "json", "--queue", queue.name, "--all"]
        subprocess.run([*rq, *again], check=True, capture_output=True)
        wait_for(lambda: count_in(deployment, "archived"), "archiving")


def test_jobs_that_start_first_store_no_setting_and_log_that_they_have_no_archive(deployment):
    with jobs(deployment) as runner:
        wait_for(lambda: deployment.redis.exists(f"rq:workers:{deployment.keys.prefix}-archive"), "the worker")
        assert (runner.stop(), "no --archive" in runner.log) == (0, True)
    assert deployment.redis.keys(f"{deployment.keys.prefix}:*") == []


@pytest.mark.parametrize("has_redis", [True, False], ids=["private Redis", "in memory"])
def test_up_archives_into_its_data_directory(tmp_path, has_redis):
    command = [*TURNKEEP, "up", "--port", "0", "--compact-after-s", "0", "--archive-after-s", "0"]
    environment = ENVIRONMENT | (
        {} if has_redis and needs(find_server(), "redis-server") else {"TURNKEEP_IN_MEMORY": "1"}
    )
    archive = tmp_path / "turnkeep-data/archive.sqlite"
    with Process(command, tmp_path / "up.log", env=environment) as server:
        white, _, match = game = start_chess(server.url, server.url)
        ended = play(*game, "f3 e5 g4 Qh4")
        wait_for(archive.exists, "the archive")

        def needs_the_archive():
            with SQLiteFile(archive).unavailable():
                return white.get(f"/v1/matches/{match}").status_code == 503

        wait_for(lambda: match.encode() in archive.read_bytes(), "the match to be stored")
        wait_for(needs_the_archive, "the match to leave Redis")
        assert white.match(match) == ended
        assert (server.stop(signal.SIGINT), "Traceback" in server.log) == (0, False)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--redis", f"redis+cluster://127.0.0.1:{free_port()}"], "give --jobs-redis"),
        (["--archive", "mysql://127.0.0.1/games"], "a SQLite file, or a postgresql:// URL"),
        (["--archive", "postgresql://me:hunter2@[::1/games"], "is not like postgresql://"),
    ],
)
def test_bad_flags_fail_with_one_sentence(shared_redis, flags, cause):
    message = failure("jobs", "--redis", shared_redis.url, *flags)
    assert (cause in message, "hunter2" in message) == (True, False)
