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


@pytest.mark.parametrize(
    ("machine_gb", "cores", "container_limit", "capacity"),
    [
        (1, 1, None, 25_000),
        (8, 4, "max\n", 50_000),
        (64, 4, None, 100_000),
        (64, 4, "400000000\n", 10_000),
        (64, 64, f"{4 * 2**30}\n", 100_000),
        (1, 2, f"{4 * 2**30}\n", 25_000),
    ],
)
def test_the_default_capacity_fits_the_memory(monkeypatch, tmp_path, machine_gb, cores, container_limit, capacity):
    monkeypatch.setattr(cache.psutil, "virtual_memory", lambda: SimpleNamespace(total=machine_gb * 10**9))
    monkeypatch.setattr(cache.os, "cpu_count", lambda: cores)
    monkeypatch.setattr(cache, "_CONTAINER_LIMIT", tmp_path / "memory.max")
    if container_limit:
        (tmp_path / "memory.max").write_text(container_limit)
    assert cache.default_capacity() == capacity
