import threading

import pytest

from tests.jobs.house import after_plies, chess_against_bot, start_jobs
from tests.jobs.receivers import SECRETS, ids, receiver
from tests.storage.commands import failure
from tests.support.processes import free_port, wait_for
from tests.support.wire import Caller, play, start_chess
from turnkeep_services.jobs.webhooks import read_secret


def test_each_receiver_gets_every_event_whatever_the_others_do(deployment):
    release, late_port = threading.Event(), free_port()
    with (
        receiver() as (good_url, good),
        receiver(lambda _: release.wait(60) and 200) as (slow_url, slow),
        receiver(lambda attempt: 307 if attempt == 1 else 200) as (moved_url, moved),
    ):
        urls = good_url, slow_url, moved_url, f"http://127.0.0.1:{late_port}/hush"
        flags = [*(f"--webhook={url}" for url in urls), *(f"--webhook-secret={each}" for each in SECRETS)]
        with start_jobs(deployment, *flags):
            url = deployment.start().urls[0]
            wait_for(lambda: deployment.redis.zcard(deployment.keys.jobs.key("receivers")) == 4, "the receivers")
        # No runner is up while this is played.
        white, black, match = start_chess(url, url)
        play(white, black, match, "f3 e5 g4 Qh4")
        with start_jobs(deployment, *flags, "--engine", "none") as jobs:
            (result,) = wait_for(lambda: [e for _, _, e in good if e["type"] == "match.finished"], "the result")
            assert (result["data"]["players"], result["data"]["places"]) == ([white.id, black.id], [2, 1])
            wait_for(lambda: "could not be reached" in jobs.log, "a delivery to fail")
            with receiver(port=late_port) as (_, late):
                ann = Caller(url, "Ann")
                after_plies(ann, chess_against_bot(ann, color="black"), 1)
                wait_for(
                    lambda: any(e["type"] == "notice.turn" and e["data"]["player"] == ann.id for *_, e in good), "it"
                )
                assert len(slow) == 4 < len(good)
                release.set()
                wait_for(lambda: ids(good) == ids(slow) == ids(late), "the slow and the late one to catch up")
                wait_for(lambda: ids(moved) == sorted(ids(good) * 2), "a second attempt at each")
    assert len(set(ids(good))) == len(good)
    assert [e["data"]["outcome"] for *_, e in good if e["type"] == "notice.ended"] == ["lost"]
    assert {path for path, *_ in moved} == {"/hush"}
    assert "hush" not in jobs.log


def test_nothing_is_gathered_where_no_webhook_is_configured(house):
    white, black, match = start_chess(house.urls[0], house.urls[0])
    play(white, black, match, "f3 e5 g4 Qh4")
    wait_for(lambda: house.redis.xlen(house.partition_of(match).key("outbox")) == 0, "the relay")
    assert house.redis.keys(house.keys.jobs.key("events:*")) == []


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--webhook", "http://127.0.0.1:1"], "needs --webhook-secret"),
        (["--webhook", "127.0.0.1/hooks", "--webhook-secret", SECRETS[0]], "URL is like"),
        (["--engine", "no-such-engine"], "not a program"),
    ],
)
def test_a_bad_flag_is_named(shared_redis, flags, cause):
    assert cause in failure("jobs", "--redis", shared_redis.url, *flags)


def test_a_secret_is_read_as_people_paste_it():
    assert {read_secret(each) for each in (f" {SECRETS[0]}\n", SECRETS[0][6:], SECRETS[0][:-1])} == {bytes([1]) * 32}
    with pytest.raises(ValueError, match="24 to 64 bytes"):
        read_secret("hunter2")
