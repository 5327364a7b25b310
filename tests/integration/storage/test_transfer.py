"""`turnkeep export` and `turnkeep import`, between real clusters."""

import gzip
import json
import re
import stat
import time
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from tests.integration.storage.commands import count_in, failure, jobs, until_the_clock_has_run
from tests.support.processes import ROOT, LocalDeployment, game_flags, turnkeep, wait_for
from tests.support.wire import Caller, play, problem, start_chess, studio_at
from turnkeep.admin.transfer import export_file
from turnkeep.admin.transfer.checks import find_fault
from turnkeep.admin.transfer.importer import Importer
from turnkeep.admin.transfer.inventory import KINDS, TAG
from turnkeep.admin.transfer.records import Key
from turnkeep.process.failure import Failure
from turnkeep.redis import RedisRouter
from turnkeep.redis.topology import Topology
from turnkeep.runtime.events import MatchFinished, PlayerNotified
from turnkeep.runtime.outbox import encode_event

MATE = "f3 e5 g4 Qh4"
RECREATED = (
    rb":(operator-log|outbox|outages|pulse|shelf|workers|gateways|readers|lease|queues|figures:\d+"
    rb"|rate-limits|adopted|running-adopted|pool-alias:.+|\{names\}:.+)$"
)
JSON = {"Accept": "application/json"}


def seen(old, url):
    """What the old cluster's players and studio are shown."""
    white, studio = old.white, studio_at(url)
    white.http.base_url = url
    paths = [f"/v1/matches/{match}{rest}" for match in old.ended for rest in ("", "?at=5", "/pgn")]
    paths += [f"/v1/players/{white.id}", "/v1/session-keys", "/v1/games/chess/challenges", "/v1/games/chess/notices"]
    paths += ["/v1/ladders/chess", f"/v1/ladders/chess/players/{old.winner}/history"]
    responses = [*map(white.get, paths), white.get(old.first_board, headers=JSON, follow_redirects=True)]
    assert [response.status_code for response in responses] == [200] * len(responses)
    found = studio.post("/v1/server/players", json={"external_id": "u1", "name": "Zoë"}).json()
    # An open match's expiry moves by the time that the cluster was down.
    texts = (
        re.sub(r'(?<="clock":null,"expires_ms":)\d+', "", response.text.replace(url, "")) for response in responses
    )
    return [found, white.listed(f"/v1/players/{white.id}/matches"), *texts]


@pytest.fixture(scope="module")
def old(shared_redis, tmp_path_factory):
    """A cluster that had some of everything, and its export."""
    folder = tmp_path_factory.mktemp("old")
    old = SimpleNamespace(file=folder / "all.jsonl", ended=[])
    archive = "--archive", folder / "archive"
    with LocalDeployment(shared_redis, folder, partitions=4) as deployment:
        old.deployment, url = deployment, deployment.add_gateway(*archive).url
        deployment.add_worker("--compact-after-s", "0")
        deployment.wait_until_ready()

        def end_a_match():
            _, black, match = game = start_chess(url, url, rated=True, clock={"initial_s": 600})
            play(*game, MATE)
            old.ended.append(match)
            old.winner = black.id

        with jobs(deployment, *archive):
            end_a_match()
            wait_for(lambda: count_in(deployment, "archived"), "archiving")
        end_a_match()
        wait_for(lambda: count_in(deployment, "compacted"), "compaction")
        deployment.workers[0].stop()
        deployment.start(gateways=0)
        end_a_match()
        old.white, old.black, old.live = start_chess(url, url, clock={"initial_s": 600})
        old.white.create()
        old.ticket = old.white.post("/v1/tickets", json={"game": "chess"}).json()["id"]
        old.member = Caller(url, "Zoë 😀", password="a long password")
        old.white.post("/v1/session-keys", json={"expires_in_ms": 10**8})
        old.first_board = old.white.post("/c/", data={"white": "Ann", "black": "Bob"}).headers["location"]
        old.white.get(f"{old.first_board}?!e4")
        play(old.white, old.black, old.live, "f3 e5")
        old.black_ms = old.white.send(old.live, "move", {"move": "g4"}, key="sent twice")["view"]["clock"]["black_ms"]
        outboxes = [partition.key("outbox") for partition in deployment.partitions]
        wait_for(lambda: not any(map(deployment.redis.xlen, outboxes)), "empty outboxes")
        old.seen = seen(old, url)
        for process in (deployment.workers[-1], deployment.gateways[0]):
            process.stop()
    old.stopped_ms = time.time() * 1000
    leave_events_waiting(deployment, old)
    deployment.redis.rpush(deployment.keys.ladder("go").key("history:long"), *range(1000))
    old.report = json.loads(turnkeep("export", old.file, *deployment.place, *archive, "--json").stdout)
    return old


def leave_events_waiting(deployment, old):
    """As after a worker's crash: one notice is delivered but still in the outbox, and two events are undelivered."""
    partition, player = deployment.partition_of(old.live), old.member.id
    notices = [
        PlayerNotified(player, {"kind": "turn", "match": old.live, "text": text}) for text in ("arrived", "waiting")
    ]
    events = [*notices, MatchFinished({"match": old.live, "players": [], "reason": "waiting"})]
    ids = [deployment.redis.xadd(partition.key("outbox"), {"fact": encode_event(event)}) for event in events]
    slot = deployment.keys.player(player)
    deployment.redis.hset(slot.key("cursors"), mapping={partition.number: ids[0], "notices": 1})
    deployment.redis.zadd(slot.key("notices"), {"1 " + json.dumps({"format": 1, "notice": notices[0].notice}): 1})


def test_everything_is_imported_into_other_partitions_and_another_topology_and_play_goes_on(
    old, masters, postgres, tmp_path
):
    assert old.report == {"ok": True, "players": 10, "matches": {"whole": 3, "compacted": 1, "archived": 1}}
    assert stat.S_IMODE(old.file.stat().st_mode) == 0o600
    new, archive = LocalDeployment(masters[0], tmp_path, partitions=7), ("--archive", postgres.url)
    new.redis_url = masters[0].url.replace("redis:", "redis+cluster:")
    assert "Give --archive" in failure("import", old.file, *new.place)
    assert turnkeep("import", old.file, *new.place, *archive, "--partitions", 7).returncode == 0
    assert all(master.client.keys(f"{new.keys.prefix}:*") for master in masters)
    assert "An import needs it empty" in failure("import", old.file, *new.place, *archive)

    away_ms = time.time() * 1000 - old.stopped_ms
    with new:
        url = new.add_gateway(*archive).url
        new.add_worker()
        wait_for(lambda: Caller(url).get("/readyz").is_success, "a ready gateway")
        assert seen(old, url) == old.seen
        for caller in (old.black, old.member):
            caller.http.base_url = url
        wait_for(lambda: len(studio_at(url).get("/v1/server/results").json()["items"]) == 4, "the waiting result")
        notices = old.member.get("/v1/notices").json()["items"]
        assert [(notice["id"], notice["text"]) for notice in notices] == [(2, "waiting"), (1, "arrived")]
        assert Caller(url).post("/v1/sessions", json={"name": "zoë 😀", "password": "a long password"}).is_success

        # Either outcome comes from its pool, and which one depends on how long all this has taken.
        assert old.white.delete(f"/v1/tickets/{old.ticket}").json()["status"] in ("cancelled", "expired")

        before = old.white.match(old.live)["seq"]
        assert old.white.send(old.live, "move", {"move": "g4"}, key="sent twice")["seq"] == before
        until_the_clock_has_run(old.black, old.live, old.black_ms)
        ended = old.black.send(old.live, "move", {"move": "Qh4"})
        assert ended["view"]["reason"] == "checkmate"
        assert problem(old.white.attempt(old.ended[0], "resign")) == (409, "match_ended")
        last_two = studio_at(url).get(f"/v1/server/matches/{old.live}/log?offset={before - 1}").json()["items"]
        charged_ms = old.black_ms - ended["view"]["clock"]["black_ms"]
        assert 0 < charged_ms < last_two[1]["at_ms"] - last_two[0]["at_ms"] - away_ms

        verified = json.loads(turnkeep("verify", *new.place, *game_flags(), *archive, "--json").stdout)
        assert (verified["matches"], verified["results"], verified["faults"]) == (5, 3, [])
        status = json.loads(turnkeep("status", *new.place, "--json").stdout)
        assert status["ok"], status
        assert (
            sum(
                int(m.client.hget(k, "chess:2"))
                for m in masters
                for k in m.client.keys(f"{new.keys.prefix}:{{p[0-9]*}}:running")
            )
            == 1
        )


def contents(redis, prefix):
    """Each key's type, items and expiry, except for the keys that an import recreates."""
    readers = {
        "string": redis.get,
        "hash": lambda key: {f: v for f, v in redis.execute_command("HGETALL", key).items() if not f.isdigit()},
        "list": lambda key: redis.lrange(key, 0, -1),
        "set": redis.smembers,
        "zset": lambda key: redis.zrange(key, 0, -1, withscores=True),
        "stream": redis.xrange,
    }
    found = {}
    for key in redis.keys(f"{prefix}:*"):
        if not re.search(RECREATED, key) and (items := readers[redis.type(key).decode()](key)):
            if key.endswith(b":running") and b"{player:" not in key:
                items = {version: count for version, count in items.items() if count != b"0"}
            found[key.removeprefix(prefix.encode())] = items, redis.pexpiretime(key)
    return {name: kept for name, kept in found.items() if kept[0]}


async def test_an_import_that_is_interrupted_lets_no_server_start_and_can_be_run_again(old, deployment, tmp_path):
    def cut_short():
        # The parts of this long list go to Redis one by one.
        for record in export_file.read(old.file):
            if ["999"] in getattr(record, "items", ()):
                raise KeyboardInterrupt
            yield record

    router, neighbour = (
        RedisRouter(Topology.from_url(deployment.redis_url), "test"),
        f"{deployment.keys.prefix}:b:name:x",
    )
    deployment.redis.set(neighbour, "of a deployment with a longer prefix")
    with pytest.raises(KeyboardInterrupt):
        await Importer(router, deployment.keys, next(export_file.read(old.file)), None).run(cut_short())
    await router.close()
    assert len(deployment.redis.keys(f"{deployment.keys.prefix}:*")) > 2
    assert turnkeep("worker", *deployment.place).returncode == 1

    assert turnkeep("import", old.file, *deployment.place, "--archive", tmp_path / "archive").returncode == 0
    assert deployment.redis.delete(neighbour) == 1
    with type(deployment.redis).from_url(deployment.redis_url, protocol=2) as raw:
        assert contents(raw, deployment.keys.prefix) == contents(raw, old.deployment.keys.prefix)


async def test_a_command_that_a_bot_sent_during_the_export_is_marked_ready(old, deployment):
    late = Key(f"{TAG}mailbox:{old.live}", "stream", [["5-0", "mail", "{}", "params", "{}"]])
    header = replace(next(export_file.read(old.file)), partitions=len(deployment.partitions))
    router = RedisRouter(Topology.from_url(deployment.redis_url), "test")
    await Importer(router, deployment.keys, header, None).run([late])
    await router.close()
    ready = deployment.partition_of(old.live).key("ready")
    assert deployment.redis.zrange(ready, 0, -1, withscores=True) == [(old.live, 5)]


def test_an_export_leaves_one_file_and_overwrites_none(old):
    assert sorted(path.name for path in old.file.parent.glob("all*")) == ["all.jsonl"]
    assert "exists already" in failure("export", old.file, *old.deployment.place)


def test_an_unknown_key_stops_an_export(deployment, tmp_path):
    deployment.redis.hset(deployment.keys.cluster.key("settings"), mapping={"format": 1, "partitions": 1})
    deployment.redis.set(stray := deployment.keys.cluster.key("novelty"), "x")
    assert stray in failure("export", tmp_path / "all.jsonl", *deployment.place)
    assert (deployment.redis.delete(stray), list(tmp_path.iterdir())) == (1, [])


def test_a_paused_and_closed_cluster_goes_through_the_data_directory_of_up(old, tmp_path):
    edited, again, place = tmp_path / "edited", tmp_path / "again.gz", ("--data-dir", tmp_path / "data", "--json")
    text = old.file.read_text().replace('"closed":false', '"closed":true').replace('"paused_ms":null', '"paused_ms":5')
    edited.write_text(re.sub(r',"checksum":"\w+"', "", text))
    assert json.loads(turnkeep("import", edited, *place, "--partitions", 1).stdout) == old.report
    assert json.loads(turnkeep("export", again, *place).stdout) == old.report
    header, clocks, *_ = map(json.loads, gzip.decompress(again.read_bytes()).splitlines())
    assert (header["partitions"], header["closed"], clocks["paused_ms"]) == (1, True, 5)


def test_every_documented_key_is_exported_or_known_to_be_left_out():
    rows = re.findall(
        r"^\| `(\S+)` \| (hash|zset|list|set|stream|string) \|", (ROOT / "docs/reference/keys.md").read_text(), re.M
    )
    assert sorted(rows) == sorted((kind.pattern, kind.type) for kind in KINDS)
    page = (ROOT / "docs/operators/storage.md").read_text()
    assert [k.pattern for k in KINDS if k.handling in ("rebuilt", "transient") and f"`{k.pattern}`" not in page] == []


def reformatted(text):
    return "".join(
        json.dumps(json.loads(line), sort_keys=True, ensure_ascii=False) + "\n" for line in text.splitlines()
    )


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode("cp1252"),
        lambda text: ("\n" + text.replace("\n", "  \n\n").rstrip()).encode("utf-16"),
        lambda text: gzip.compress(reformatted(text).encode()),
    ],
    ids=["Notepad", "old Mac", "PowerShell", "jq and gzip"],
)
def test_a_file_is_still_read_after_another_tool_has_saved_it(old, tmp_path, saved):
    (path := tmp_path / "saved").write_bytes(saved(old.file.read_text()))
    assert list(export_file.read(path, find_fault)) == list(export_file.read(old.file))


def changed(lines, number, old, new):
    assert old in lines[number - 1]
    return [*lines[: number - 1], lines[number - 1].replace(old, new, 1), *lines[number:]]


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda lines: lines[:9], "cut short: it stops after line 9"),
        (lambda lines: [*lines[:9], lines[9][:30]], "line 10: .* may be cut short"),
        (lambda _: [], "is empty"),
        (lambda lines: lines[1:], "line 1: this is not the first line"),
        (lambda lines: lines[:7] + lines[8:], "the export had .* records"),
        (lambda lines: lines + lines, "a second export begins"),
        (lambda lines: changed(lines, 1, '"version":1', '"version":2'), "line 1: the export has version 2"),
        (lambda lines: changed(lines, 2, '"worker_ms":1', '"worker_ms":2'), "a record has changed"),
        (lambda lines: changed(lines, 3, '"partition":1', '"partition":"one"'), "line 3: Expected `int`"),
        (lambda lines: changed(lines, 6, '"items":[[', '"items":[[],['), "line 6: its items are not"),
        (lambda lines: changed(lines, 6, '"name":"', '"name":"x'), "line 6: no export has"),
        (lambda lines: changed(lines, len(lines) - 1, '"history":"A', '"history":"AAAAA'), "its data cannot be read"),
    ],
)
def test_a_fault_is_named_with_its_line(old, tmp_path, corrupt, message):
    (path := tmp_path / "corrupt").write_text("".join(corrupt(old.file.read_text().splitlines(keepends=True))))
    with pytest.raises(Failure, match=message):
        list(export_file.read(path, find_fault))


def test_too_many_partitions_for_one_master_write_nothing(old, deployment, tmp_path):
    flags = "--archive", tmp_path / "archive", "--partitions", 1025
    assert "Ask for 1024 partitions or fewer" in failure("import", old.file, *deployment.place, *flags)
    assert deployment.redis.keys(f"{deployment.keys.prefix}:*") == []


def test_a_file_that_is_cut_short_writes_nothing(old, deployment, tmp_path):
    (path := tmp_path / "cut.gz").write_bytes(gzip.compress(old.file.read_bytes())[:-20])
    assert "cut short" in failure("import", path, *deployment.place, "--archive", tmp_path / "archive")
    assert (deployment.redis.keys(f"{deployment.keys.prefix}:*"), list(tmp_path.iterdir())) == ([], [path])
