"""Data that a newer release might store crashes no process, holds up nothing else, and is not lost."""

import json

import pytest

from tests.support.processes import LocalDeployment, Service, wait_for
from tests.support.wire import Caller, play, problem, start_chess
from turnkeep.accounts.players import token_digest
from turnkeep.engine.formats import decode_entry, decode_origin
from turnkeep.engine.stored_types import JOB, UnknownFormat
from turnkeep.jobs.connections import jobs_at
from turnkeep.jobs.queues import JobKind, JobQueue

MATE = "f3 e5 g4 Qh4"
LISTS_LAG = 'consumer_lag_seconds{consumer="lists"}'


@pytest.fixture(scope="module")
def running(shared_redis, tmp_path_factory):
    with LocalDeployment(shared_redis, tmp_path_factory.mktemp("unknown"), partitions=2) as deployment:
        deployment.add_gateway()
        # With no cache, it reads each match again.
        deployment.add_worker("--cached-matches", "0", "--metrics-port", "0")
        yield deployment.start(0, 0)


@pytest.fixture
def cluster(running):
    yield running
    assert [process.log for process in running.gateways + running.workers if process.popen.poll() is not None] == []


@pytest.fixture
def ann(cluster):
    return Caller(cluster.urls[0], "Ann")


def with_fields(stored, **fields):
    return json.dumps(json.loads(stored) | fields)


def add_notice(cluster, partition, player, text):
    notice = {"kind": "turn", "match": "m", "text": text, "game": "trial", "path": "/", "at_ms": 1}
    event = {"type": "Told", "format": 1, "player": player.id, "notice": notice, "added": "is ignored"}
    cluster.redis.xadd(partition.key("outbox"), {"fact": json.dumps(event)})


def notices_of(player):
    return [notice["text"] for notice in reversed(player.get("/v1/notices").json()["items"])]


def worker_metric(cluster, name):
    lines = Caller(cluster.workers[0].url).get("/metrics").text.splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith(f"turnkeep_worker_{name}"))


RESULT = {"match": "m", "at_ms": 1, "players": ["a", "b"], "places": [1, 2]}


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ({"type": "GuildFormed", "format": 1}, "does not know the event type 'GuildFormed'"),
        ({"type": "Told", "format": 99}, "has version 99"),
        ({"type": "Rated", "format": 1, "ladder": "x", "result": RESULT | {"odds": [0, 1]}}, "a result's odds"),
        ({"type": "Told", "format": 1, "player": "p", "notice": {}}, "cannot be delivered: raised KeyError"),
        ([], "not in a form"),
    ],
    ids=["type", "version", "field", "undeliverable", "damaged"],
)
def test_an_outbox_event_holds_up_only_its_own_outbox(cluster, ann, event, cause):
    (blocked, free), redis = cluster.partitions, cluster.redis
    add_notice(cluster, blocked, ann, "before")
    wait_for(lambda: notices_of(ann) == ["before"], "the first notice")
    entry = redis.xadd(blocked.key("outbox"), {"fact": json.dumps(event)})
    add_notice(cluster, blocked, ann, "after")
    add_notice(cluster, free, ann, "elsewhere")
    wait_for(lambda: cause in (redis.get(blocked.key("outbox-fault")) or ""), "the reported fault")
    wait_for(lambda: notices_of(ann) == ["before", "elsewhere"], "the other outbox")
    assert (redis.xlen(blocked.key("outbox")), worker_metric(cluster, "blocked_outboxes")) == (2, 1)
    wait_for(lambda: worker_metric(cluster, LISTS_LAG) > 0, "the lag")
    status = cluster.operate("status")
    assert (status.returncode, "FAULT The outbox of partition 0 is blocked" in status.stdout) == (1, True)
    assert cause in status.stdout
    match = wait_for(lambda: cluster.partition_of(made := ann.create("trial")) is blocked and made, "a match there")
    assert ann.send(match, "roll")["seq"] == 2

    redis.xdel(blocked.key("outbox"), entry)
    wait_for(lambda: notices_of(ann) == ["before", "elsewhere", "after"], "what waited")
    wait_for(lambda: worker_metric(cluster, "blocked_outboxes") == 0, "the outbox to be unblocked")
    wait_for(lambda: worker_metric(cluster, LISTS_LAG) == 0, "the lag to fall")


def test_a_standing_keeps_unknown_fields_and_one_of_a_newer_version_waits(cluster):
    url, standings = cluster.urls[0], cluster.keys.ladder("chess").key("standings")
    white, black, match = start_chess(url, url, rated=True)
    cluster.redis.hset(standings, mapping={white.id: '{"format":1,"streak":3}', black.id: '{"format":99}'})
    play(white, black, match, MATE)
    fault = cluster.partition_of(match).key("outbox-fault")
    wait_for(lambda: "the standing has version 99" in (cluster.redis.get(fault) or ""), "the reported fault")
    cluster.redis.hdel(standings, black.id)
    wait_for(lambda: cluster.redis.hexists(standings, black.id), "the rating")
    assert json.loads(cluster.redis.hget(standings, white.id)) == {"format": 1, "rating": 984, "losses": 1, "streak": 3}


def test_a_record_keeps_unknown_fields(cluster, ann):
    head = cluster.key("match", match := ann.create("trial"))
    cluster.redis.hset(head, "record", with_fields(cluster.redis.hget(head, "record"), odds=[0, {"a": None}]))
    for seq in (2, 3):
        assert ann.send(match, "roll")["seq"] == seq
    record = json.loads(cluster.redis.hget(head, "record"))
    assert (record["seq"], record["odds"]) == (3, [0, {"a": None}])


@pytest.mark.parametrize("newer", ["timer", "entry kind", "entry version"])
def test_a_match_that_would_be_misread_is_parked_and_left_as_it_is(cluster, ann, newer):
    match = ann.send(ann.create("trial"), "wind", {"ms": 10**8})["id"]
    redis, head, log = cluster.redis, cluster.key("match", match), cluster.key("log", match)
    record, entry = redis.hget(head, "record"), redis.lindex(log, 2)
    if newer == "timer":
        redis.hset(head, "record", record.replace('"since_ms"', '"arguments":[1],"since_ms"'))
    else:
        redis.lset(log, 2, '["unheard-of"' + entry[2:] if newer == "entry kind" else entry[:-1] + ',{"format":99}]')
    before = redis.hget(head, "record"), redis.lrange(log, 0, -1)
    assert problem(ann.attempt(match, "roll")) == (503, "unavailable")
    assert (redis.hget(head, "record"), redis.lrange(log, 0, -1)) == before
    redis.pipeline().hset(head, "record", record).lset(log, 2, entry).execute()
    assert ann.send(match, "roll")["view"]["scores"] != [0]


def test_tokens_origins_and_entries_with_unknown_fields_are_read(cluster, ann):
    token = cluster.keys.token(token_digest(ann.token))
    cluster.redis.set(token, with_fields(cluster.redis.get(token), odds=4), keepttl=True)
    assert ann.get("/v1/sessions/current").json()["id"] == ann.id
    assert decode_origin(b'{"format":1,"game":"go","rules_version":1,"seed":"s","season":2}').game == "go"
    entry = decode_entry(b'["create","",1,0,0,null,null,{},{"arrangement":{"players":["a"],"setup":{},"odds":[]}},7]')
    assert entry.arrangement.players == ["a"]
    with pytest.raises(UnknownFormat, match="origin has version 99"):
        decode_origin(b'{"format":99}')


@pytest.mark.parametrize("newer", [{"kind": "unheard-of"}, {"format": 99}, {"kind": "enter"}])
def test_a_command_that_cannot_be_read_is_answered_and_changes_nothing(cluster, ann, newer):
    partition = cluster.partition_of(match := ann.create("trial"))
    envelope = {"format": 1, "kind": "command", "name": "roll", "player": ann.id, "player_name": "", "gateway": "newer"}
    with cluster.redis.pubsub() as answers:
        answers.ssubscribe(partition.answers_channel("newer"))
        wait_for(answers.get_message, "the subscription")
        cluster.redis.xadd(cluster.key("mailbox", match), {"mail": json.dumps(envelope | newer), "params": "{}"})
        cluster.redis.zadd(partition.key("ready"), {match: 0})
        assert ann.send(match, "note", {"text": "next"})["seq"] == 2
        ((_, (code, *_)),) = json.loads(wait_for(answers.get_message, "the answer")["data"])
    assert code == "unavailable"


def test_an_unknown_signal_is_not_taken_for_another(cluster, ann):
    partition = cluster.partition_of(match := ann.create("trial"))
    cluster.redis.xadd(cluster.key("mailbox", match), {"signal": f"nudge {ann.id}", "params": ""})
    cluster.redis.zadd(partition.key("ready"), {match: 0})
    wait_for(lambda: "does not know the signal 'nudge'" in cluster.workers[0].log, "the cause in the log")
    assert ann.send(match, "note", {"text": "next"})["view"]["notes"] == ["next"]


@pytest.mark.parametrize("change", [{"format": 99}, {"alliances": []}])
def test_a_pools_journal_is_kept_while_it_cannot_be_read(cluster, ann, change):
    request = {"game": "chess", "options": {"clock": {"initial_s": 100 + len(str(change))}}}
    ticket, bob = ann.post("/v1/tickets", json=request).json()["id"], Caller(ann.url, "Bob")
    log = cluster.key("log", cluster.redis.hget(cluster.keys.player(ann.id).key(f"ticket:{ticket}"), "pool"))
    page, again = cluster.redis.lindex(log, 0), {"Idempotency-Key": "sent again"}
    cluster.redis.lset(log, 0, with_fields(page, **change))
    assert problem(bob.post("/v1/tickets", json=request, headers=again)) == (503, "unavailable")
    assert cluster.redis.lrange(log, 0, -1) == [with_fields(page, **change)]
    cluster.redis.lset(log, 0, page)
    bob.post("/v1/tickets", json=request, headers=again)
    assert ann.get(f"/v1/tickets/{ticket}", params={"wait_ms": 20_000}).json()["status"] == "paired"


async def test_watchers_survive_an_update_that_cannot_be_read(cluster, ann):
    match = ann.create("trial")
    async with ann.socket() as socket:
        first = await socket.ask(op="watch", match=match)
        cluster.redis.spublish(cluster.partition_of(match).feed_channel(match), "99 another form")
        ann.send(match, "roll")
        assert (await socket.receive())["seq"] == 2
    cluster.redis.hset(cluster.key("match", match), "frame:2", "99 another form")
    async with ann.socket() as socket:
        resumed = await socket.ask(op="watch", match=match, after=1, tip=first["tip"])
    assert (resumed["op"], resumed["seq"]) == ("snapshot", 2)


async def test_a_job_runner_survives_a_newer_report_and_keeps_a_newer_job(cluster, ann, monkeypatch):
    cluster.redis.hset(cluster.keys.jobs.key("queues"), "push", '{"format":99}')
    kind = JobKind("exports", timeout_s=10, retry_after_s=())
    queue = JobQueue(jobs_at(cluster.redis_url), cluster.keys.prefix, kind)
    monkeypatch.setattr(JOB, "in_use", 99)
    await queue.add("newer", {"request": {}})
    with Service(["jobs", *cluster.place], cluster.folder / "jobs.log") as jobs:
        ann.post("/v1/exports/chess/pgn")
        wait_for(lambda: ann.get("/v1/exports/chess/pgn").status_code == 200, "the next job")
        assert ("the job has version 99" in jobs.log, (await queue.lengths()).failed) == (True, 1)
        assert jobs.stop() == 0
