from types import SimpleNamespace

import pytest

from turnkeep_workers import cache
from turnkeep_workers.cache import IDLE_S, ActorCache


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now_s=1, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(cache, "time", clock)
    return clock


def check_in(actors, ids):
    for actor_id in ids:
        actors.check_in(SimpleNamespace(id=actor_id, tip="tip", is_cacheable=True, is_loading=False))


def cached(actors):
    return "".join(actor_id for actor_id in "abcdef" if actors.check_out(actor_id, "tip"))


def test_the_least_recently_used_is_evicted():
    actors = ActorCache(3)
    check_in(actors, "abc")
    actors.check_in(actors.check_out("a", "tip"))
    check_in(actors, "d")
    assert (len(actors), cached(actors), len(actors)) == (3, "acd", 0)


def test_an_actor_that_is_never_checked_in_again_is_gone():
    actors = ActorCache(3)
    check_in(actors, "abc")
    assert actors.check_out("b", "another tip") is None
    assert actors.check_out("b", "tip") is None
    assert len(actors) == 2
    check_in(actors, "de")
    assert (len(actors), cached(actors)) == (3, "cde")


def test_idle_actors_leave_faster_than_new_ones_come(clock):
    actors = ActorCache(100)
    check_in(actors, "abcd")
    clock.now_s += IDLE_S
    check_in(actors, "ef")
    assert cached(actors) == "ef"
