"""The promises hold for watchers who are served as a crowd. Here every watcher starts in one."""

from dataclasses import replace

import pytest

from tests.simulation.simulation import Scenario, simulate
from turnkeep_gateway.matches import crowd, feed


@pytest.fixture(autouse=True)
def no_room_in_front(monkeypatch):
    monkeypatch.setattr(feed, "FRONT_WATCHES", 0)
    monkeypatch.setattr(feed, "CROWD_PER_CATCH_UP", 1)
    monkeypatch.setattr(crowd, "MOST_QUEUED", 2)


@pytest.mark.parametrize("seed", range(2))
def test_a_crowd_sees_no_gap_and_nothing_that_is_lost(seed):
    scenario = replace(Scenario.drawn(seed), matches=3, party_players=0, storm_s=4)
    assert not simulate(scenario).violations
