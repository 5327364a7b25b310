"""The order in which sockets are written to."""

import asyncio
from functools import partial
from types import SimpleNamespace

import pytest

from turnkeep_gateway.overload import low_priority
from turnkeep_gateway.overload.low_priority import SHORTEST_SLICE_S, LowPriority
from turnkeep_gateway.ws import flusher
from turnkeep_gateway.ws.flusher import Flusher

CROWD = list(range(1000))
PER_TURN = 4
WRITE_S = SHORTEST_SLICE_S / (PER_TURN - 0.1)


@pytest.fixture
def sockets(monkeypatch):
    """Only a write takes time."""

    def write(name):
        sockets.written.append(name)
        sockets.now_s += WRITE_S

    sockets = SimpleNamespace(now_s=0, written=[], write=write)
    sockets.thread_time = sockets.monotonic = lambda: sockets.now_s
    monkeypatch.setattr(low_priority, "time", sockets)
    return sockets


def crowded(sockets, is_overloaded=False):
    turns = Flusher(LowPriority(()))
    turns.is_overloaded = is_overloaded
    for spectator in CROWD:
        turns.schedule(partial(sockets.write, spectator), False)
    return turns


async def written_per_turn(sockets):
    counts = []
    while CROWD[-1] not in sockets.written:
        before = len(sockets.written)
        await asyncio.sleep(0)
        counts.append(len(sockets.written) - before)
    return counts


async def test_a_player_does_not_wait_for_a_crowd(sockets):
    turns = crowded(sockets)
    await asyncio.sleep(0)
    turns.schedule(partial(sockets.write, "player"), True)
    await written_per_turn(sockets)
    assert sockets.written == [*CROWD[: 2 * PER_TURN], "player", *CROWD[2 * PER_TURN :]]


async def test_spectators_who_were_postponed_by_an_overload_are_not_written_to_all_at_once(sockets, monkeypatch):
    monkeypatch.setattr(flusher, "OVERLOADED_SPECTATOR_WAIT_S", 0.01)
    crowded(sockets, is_overloaded=True)
    assert max(await written_per_turn(sockets)) == PER_TURN
