"""A match's players are served before its crowd, and the crowd a few at a time."""

import asyncio
from collections import deque
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest

from turnkeep_gateway.matches.crowd import MOST_QUEUED, SENDS_PER_JOB
from turnkeep_gateway.matches.feed import CROWD_PER_CATCH_UP, FRONT_WATCHES, Feed
from turnkeep_gateway.matches.watch import Watch

SPECTATORS = 1000


@dataclass(eq=False)
class Watcher:
    seqs: list = field(default_factory=list)

    def send_frame(self, _match_id, seq, _frame):
        self.seqs.append(seq)


class Jobs(deque):
    def add(self, _kind, job):
        self.append(job)


def update(seq):
    return SimpleNamespace(
        seq=seq, previous_tip=f"t{seq - 1}", tip=f"t{seq}", needs_snapshot=None, private={}, public=b""
    )


def catch_up(feed, seq):
    """Returns the viewers of each round."""
    rounds = []
    while behind := feed.next_behind():
        feed.set_seats(["ann", "bob"])
        for watch in behind:
            watch.seq, watch.tip = seq, f"t{seq}"
            feed.mark_in_sync(watch)
        rounds.append([watch.viewer for watch in behind])
    return rounds


@pytest.fixture
async def watches():
    """The players come last."""
    return [Watch(Watcher(), viewer, 0, None) for viewer in [""] * SPECTATORS + ["ann", "bob"]]


@pytest.fixture
async def feed(watches):
    feed = Feed("match", None, lambda _: asyncio.sleep(0), Jobs())
    for watch in watches:
        feed.add(watch)
    return feed


def frames_per_job(feed, watches):
    counts, sent = [], sum(len(watch.watcher.seqs) for watch in watches)
    while feed.low_priority:
        feed.low_priority.popleft()()
        counts.append(sum(len(watch.watcher.seqs) for watch in watches) - sent)
        sent += counts[-1]
    return counts


async def test_players_who_reconnect_behind_a_crowd_are_caught_up_as_soon_as_the_seats_are_known(feed):
    rounds = catch_up(feed, 1)
    assert rounds[1][:2] == ["ann", "bob"]
    assert max(map(len, rounds)) == FRONT_WATCHES + CROWD_PER_CATCH_UP
    assert sum(map(len, rounds)) == SPECTATORS + 2


async def test_players_get_a_frame_at_once_and_the_crowd_in_short_jobs(feed, watches):
    catch_up(feed, 1)
    feed.publish(update(2))
    feed.publish(update(3))
    assert [watch.viewer for watch in watches if watch.watcher.seqs] == [""] * FRONT_WATCHES + ["ann", "bob"]
    assert max(frames_per_job(feed, watches)) == SENDS_PER_JOB
    assert all(watch.watcher.seqs == [2, 3] for watch in watches)


async def test_queued_frames_skip_those_who_have_left_or_caught_up_meanwhile(feed, watches):
    catch_up(feed, 1)
    feed.publish(update(2))
    feed.publish(update(3))
    for _ in range(3):
        feed.low_priority.popleft()()
    left, newcomer = watches[SPECTATORS - 1], Watch(Watcher(), "", 0, None)
    feed.remove(left.watcher)
    feed.publish(update(4))
    feed.publish(update(5))
    feed.add(newcomer)
    catch_up(feed, 5)
    feed.publish(update(6))
    frames_per_job(feed, watches)
    assert (left.watcher.seqs, newcomer.watcher.seqs, feed.next_behind()) == ([], [6], [])


async def test_a_crowd_that_falls_too_far_behind_catches_up_instead(feed, watches):
    catch_up(feed, 1)
    for seq in range(2, MOST_QUEUED + 3):
        feed.publish(update(seq))
    assert sum(frames_per_job(feed, watches)) == 0
    assert sum(map(len, catch_up(feed, MOST_QUEUED + 2))) == SPECTATORS - FRONT_WATCHES
