"""The order in which sockets are written to."""

import asyncio
from functools import partial
from types import SimpleNamespace

import pytest

from turnkeep_gateway.ws import flusher
from turnkeep_gateway.ws.flusher import MOST_SPECTATORS_PER_TURN, SPECTATORS_PER_TURN, Flusher

CROWD = list(range(1000))


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now_s=0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(flusher, "time", clock)
    return clock


def crowded(written, is_overloaded=False):
    turns = Flusher()
    turns.is_overloaded = is_overloaded
    for spectator in CROWD:
        turns.schedule(partial(written.append, spectator), False)
    return turns


async def written_per_turn(written):
    counts = []
    while (before := len(written)) < len(CROWD):
        await asyncio.sleep(0)
        counts.append(len(written) - before)
    return counts


async def test_a_player_does_not_wait_for_a_crowd(clock):
    written = []
    turns = crowded(written)
    await asyncio.sleep(0)
    turns.schedule(partial(written.append, "player"), True)
    await written_per_turn(written)
    assert written == [*CROWD[:SPECTATORS_PER_TURN], "player", *CROWD[SPECTATORS_PER_TURN:]]


async def test_after_a_slow_turn_more_spectators_are_written_to_but_never_all(clock):
    written = []
    crowded(written)
    await asyncio.sleep(0)
    clock.now_s += 60
    assert (await written_per_turn(written))[:2] == [MOST_SPECTATORS_PER_TURN, SPECTATORS_PER_TURN]


async def test_spectators_who_were_postponed_by_an_overload_are_not_written_to_all_at_once(clock, monkeypatch):
    monkeypatch.setattr(flusher, "OVERLOADED_SPECTATOR_WAIT_S", 0.01)
    written = []
    crowded(written, is_overloaded=True)
    assert max(await written_per_turn(written)) == SPECTATORS_PER_TURN
