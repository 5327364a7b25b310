"""`turnkeep up`, started as a user would start it."""

import functools
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.processes import ENVIRONMENT, ROOT, TURNKEEP, Process, Service, free_port, needs, turnkeep, wait_for
from tests.support.wire import Caller, play, start_chess
from turnkeep.hosting.private_redis import find_server


def up(folder, *flags, is_forked=True, **environment):
    arguments = ["up", "--port", "0", "--data-dir", folder / "my data", *flags]
    start, command = (Service, arguments) if is_forked else (Process, [*TURNKEEP, *arguments])
    return start(command, folder / "up.log", env=ENVIRONMENT | environment)


cold_up = functools.partial(up, is_forked=False)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_games_outlive_a_restart_and_no_process_is_left(tmp_path, how):
    needs(find_server(), "redis-server")
    if how == signal.SIGKILL and sys.platform != "linux":
        pytest.skip("only Linux ends a child with its parent")
    with cold_up(tmp_path) as first:
        white, black, match = start_chess(first.url, first.url)
        play(white, black, match, "f3 e5")
        (redis,) = psutil.Process(first.popen.pid).children(recursive=True)
        assert first.stop(how) == (0 if how == signal.SIGINT else -how)
        wait_for(lambda: is_gone(redis), "the private Redis to end")
    with cold_up(tmp_path) as second:
        white.http.base_url = black.http.base_url = second.url
        assert play(white, black, match, "g4 Qh4")["view"]["reason"] == "checkmate"
        duplicate = subprocess.run(second.popen.args, capture_output=True, text=True, env=ENVIRONMENT)
        assert (duplicate.returncode, "Another Turnkeep is using" in duplicate.stderr) == (1, True)
        assert second.stop() == 0


def test_with_no_redis_on_path_it_installs_one_and_a_game_outlives_killing_every_process(tmp_path):
    bare = {"PATH": "", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    with cold_up(tmp_path, **bare) as first:
        wait_for(lambda: first.popen.poll() is not None or "is up at" in first.log, "the start")
        needs(None if "could not be installed" in first.log else True, f"conda-forge's Valkey ({first.log})")
        white, black, match = start_chess(first.url, first.url)
        play(white, black, match, "f3 e5")
        first.freeze()
        for child in psutil.Process(first.popen.pid).children(recursive=True):
            child.kill()
    assert "Installing Valkey" in first.log
    with cold_up(tmp_path, **bare) as second:
        white.http.base_url = black.http.base_url = second.url
        assert play(white, black, match, "g4 Qh4")["view"]["reason"] == "checkmate"
        assert (second.stop(), "Installing" in second.log) == (0, False)


async def test_in_memory_it_says_that_nothing_is_kept_and_still_plays(tmp_path):
    with cold_up(tmp_path, "--in-memory", PATH="") as server:
        white, black, match = start_chess(server.url, server.url, clock={"initial_s": 1})
        wait_for(lambda: white.listed(f"/v1/players/{black.id}/matches") == [match], "the list")
        async with black.socket() as socket:
            await socket.ask(op="watch", match=match)
            play(white, black, match, "e4 e5")
            # On a busy machine, credit for a stall takes a number too.
            first, *later = [(await socket.receive())["seq"] for _ in range(3)]
            assert (first >= 5, later) == (True, [first + 1, first + 2])
        assert wait_for(lambda: white.match(match)["view"]["reason"], "the flag") == "timeout"
        assert server.stop(signal.SIGINT) == 0
    assert "NOTHING IS KEPT" in server.log
    assert sorted(path.name for path in (tmp_path / "my data").iterdir()) == ["operator-token", "secret"]


def test_flags_are_variables_too_and_a_game_that_is_off_is_not_imported(tmp_path, shared_redis):
    variables = {
        "TURNKEEP_REDIS": shared_redis.url,
        "TURNKEEP_PREFIX": "by-variable",
        "TURNKEEP_DISABLE_GAME": "chess",
        "TURNKEEP_GAME": str(ROOT / "examples/tictactoe.py"),
        "PYTHONPROFILEIMPORTTIME": "1",
    }
    with cold_up(tmp_path, **variables) as server:
        games = [game["name"] for game in Caller(server.url).get("/v1/games").json()["items"]]
    assert ("tictactoe" in games, "chess" in games) == (True, False)
    assert shared_redis.client.exists("by-variable:{cluster}:settings")
    imported = {line.rpartition("|")[2].strip() for line in server.log.splitlines()}
    assert ("fastapi" in imported, "chess" in imported) == (True, False)


def test_a_worker_imports_neither_fastapi_nor_the_client(tmp_path, own_redis):
    command, environment = [*TURNKEEP, "worker", "--redis", own_redis.url], {"PYTHONPROFILEIMPORTTIME": "1"}
    with Process(command, tmp_path / "worker.log", env=ENVIRONMENT | environment) as worker:
        wait_for(lambda: own_redis.client.exists("turnkeep:{cluster}:settings"), "the worker")
    imported = {line.rpartition("|")[2].strip() for line in worker.log.splitlines()}
    assert ("turnkeep_workers.worker" in imported, imported & {"fastapi", "turnkeep.client"}) == (True, set())


def test_it_stops_cleanly_while_it_watches_a_game_file(tmp_path):
    with cold_up(tmp_path, "--in-memory", "--reload", "--game", ROOT / "examples/tictactoe.py") as server:
        assert Caller(server.url).get("/v1/games/tictactoe").status_code == 200
        assert (server.stop(signal.SIGINT), "Traceback" in server.log) == (0, False)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--redis", "localhost:6379"], "begins with redis://"),
        (["--redis", f"redis://:hunter2@127.0.0.1:{free_port()}"], "Cannot use the Redis at redis://127.0.0.1"),
        (["--redis", f"redis+cluster://127.0.0.1:{free_port()}"], "give --jobs-redis"),
        (["--in-memory", "--durability", "fsync"], "keeps nothing"),
        (["--prefix", "{a}"], "key prefix"),
        (["--game", "missing.py"], "is not a Python file"),
        (["--game", "broken.py"], "broken.py:2: DefinitionError"),
        (["--disable-game", "go"], "'go' is not installed"),
    ],
)
def test_a_bad_flag_fails_with_one_line(tmp_path, monkeypatch, flags, cause):
    (tmp_path / "broken.py").write_text("from turnkeep.game import Game\ngame = Game('x', state=dict, seats=1)\n")
    monkeypatch.chdir(tmp_path)
    result = turnkeep("up", "--port", "0", *flags)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1), result.stderr
    assert cause in result.stderr
    assert "hunter2" not in result.stderr
