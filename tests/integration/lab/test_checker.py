"""The chaos checker, given the history of a real match and a log that has been tampered with."""

import random

import pytest

from turnkeep.hosting.game_files import load_catalog
from turnkeep_lab.chaos.checker import Checker
from turnkeep_lab.chaos.history import History
from turnkeep_lab.chaos.recording_client import RecordingClient


@pytest.fixture
async def white(cluster):
    async with RecordingClient(cluster.urls, History(cluster.partition_of), random.Random(1)) as client:
        await client.sign_up("White")
        yield client


@pytest.fixture
async def played(cluster, white):
    """A match's id and its log."""
    async with RecordingClient(cluster.urls, white.history, random.Random(2)) as black:
        await black.sign_up("Black")
        match = await white.create_match("chess", {"color": "white"})
        await black.command(match.id, "join")
        watches = [await white.watch(match.id), await black.watch(match.id)]
        for watch in watches:
            await watch.command("ready")
        for ply, move in enumerate(["Nf3", "e5", "Nc3", "d5"]):
            await watches[ply % 2].command("move", {"move": move})
        await watches[0].until(lambda match: match.seq == 8)
    return match.id, [item.encode() for item in cluster.redis.lrange(cluster.key("log", match.id), 0, -1)]


@pytest.mark.parametrize(
    ("tamper", "found"),
    [
        (lambda log: log, {}),
        (lambda log: log[:-1], {"lost": 1, "false_frames": 2}),
        (lambda log: [], {"lost": 8, "false_frames": 15}),
        (lambda log: [*log, log[-1]], {"duplicated": 1, "false_frames": 1}),
        (lambda log: [*log[:5], log[7], log[6], log[5], log[8]], {"out_of_order": 2, "false_frames": 8}),
        (lambda log: [*log[:-1], log[-1].replace(b'"d5"', b'"d6"')], {"false_frames": 2}),
        (lambda log: [*log, *log[:2]], {"duplicated": 1}),
    ],
    ids=["whole", "cut short", "gone", "doubled", "reordered", "another move", "created twice"],
)
async def test_a_log_is_checked_against_the_history(white, played, tamper, found):
    match_id, log = played
    await Checker(white.history, load_catalog([], ())).check(match_id, tamper(log))
    assert white.history.violations.counts == found


async def test_a_gap_is_recorded_although_the_client_repairs_it(white, played):
    frame = {"op": "frame", "match": played[0], "seq": 10, "tip": "x", "patch": []}
    white._connected()._receive(frame)
    assert white.history.violations.counts == {"frame_gaps": 1}


async def test_a_patch_that_does_not_fit_is_recorded(white, played):
    patch = [{"op": "remove", "path": "/no/such"}]
    white._connected()._receive({"op": "frame", "match": played[0], "seq": 9, "tip": "x", "patch": patch})
    assert white.history.violations.counts == {"false_frames": 1}
