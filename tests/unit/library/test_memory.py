import gc
import sys
import weakref

import pytest

from turnkeep.process import memory
from turnkeep.process.memory import BLOCKS_PER_ITEM, Collector


class Cycle:
    def __init__(self, blocks=0):
        self.itself, self.buffers = self, [bytes(40) for _ in range(blocks)]


@pytest.fixture
def collector(monkeypatch):
    """One that takes the heap of the tests for empty, and 10,000 blocks for a small one."""
    gc.disable()
    gc.freeze()
    count = sys.getallocatedblocks
    empty = count()
    monkeypatch.setattr(sys, "getallocatedblocks", lambda: count() - empty)
    monkeypatch.setattr(memory, "_LEAST_BLOCKS", 10_000)
    yield Collector()
    gc.unfreeze()
    gc.enable()


def frozen(collector, blocks=0):
    """A cycle that was dropped after it had survived."""
    cycle, _survivors = Cycle(blocks), [[] for _ in range(memory._OBJECTS_PER_FREEZE)]
    collector.collect_young()
    return weakref.ref(cycle)


def test_a_short_lived_cycle_is_collected_young(collector):
    cycle = weakref.ref(Cycle())
    collector.collect_young()
    assert cycle() is None


def test_a_cycle_that_was_in_use_at_one_collection_is_not_frozen_for_that(collector):
    cycle = Cycle()
    collector.collect_young()
    cycle = weakref.ref(cycle)
    frozen(collector)
    assert cycle() is None


def test_however_large_the_heap_a_collection_sees_few_objects(collector):
    heap = []
    for _ in range(100):
        heap += [[] for _ in range(500)]
        collector.collect_young()
        assert len(gc.get_objects()) < memory._OBJECTS_PER_FREEZE + 100


def test_long_lived_cycles_are_collected_once_the_heap_has_doubled_and_no_sooner(collector):
    first = frozen(collector, 12_000)
    collector.collect_all_if_grown()
    assert first() is not None
    second = frozen(collector, 12_000)
    collector.collect_all_if_grown()
    assert (first(), second()) == (None, None)


def test_more_sockets_and_matches_cause_no_full_collection(collector):
    matches = [Cycle(BLOCKS_PER_ITEM - 10) for _ in range(200)]
    collector.allow_for(matches)
    garbage = frozen(collector)
    collector.collect_all_if_grown()
    assert garbage() is not None


def test_other_live_objects_cause_only_one(collector, monkeypatch):
    collections = []
    monkeypatch.setattr(gc, "collect", lambda: collections.append("full"))
    _in_use = Cycle(50_000)
    for _ in range(3):
        collector.collect_all_if_grown()
    assert collections == ["full"]
