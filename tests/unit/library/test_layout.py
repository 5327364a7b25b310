import re
import zlib
from collections import Counter

import pytest

from turnkeep.admin.growth import listing, moving
from turnkeep.admin.transfer.inventory import KINDS, TAG, name_of
from turnkeep.ids import derived_id
from turnkeep.redis import Keys
from turnkeep.redis.keys import MAX_PARTITIONS, SLOTS
from turnkeep.redis.scripts import NAME_BY_SHA, SOURCE_BY_SHA
from turnkeep.redis.topology import Topology
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.layout import Layout

IDS = [derived_id("layout", str(number)) for number in range(300)]


def places(deployment):
    return [deployment.partition_of(actor_id) for actor_id in IDS]


@pytest.mark.parametrize(("count", "factor"), [(1, 2), (3, 5), (16, 2)])
def test_each_split_moves_the_actors_of_one_partition_to_its_children_and_no_others(count, factor):
    deployment = Deployment(Topology("none", None), "any")
    layout = Layout(count, count, count * factor)
    deployment.use_layout(layout)
    assert [each.number for each in places(deployment)] == [zlib.crc32(each.encode()) % count for each in IDS]
    while layout.is_growing:
        move, before = moving.Move(None, deployment, layout), places(deployment)
        deployment.use_layout(layout := layout.after_a_split())
        assert Layout.from_stored(layout.stored()[0], layout.stored()[1].encode()) == layout
        assert set(places(deployment)) <= set(deployment.partitions)
        assert move.parent not in deployment.partitions
        for actor_id, old, new in zip(IDS, before, places(deployment), strict=True):
            assert new is (move._child_of(actor_id.encode()) if old is move.parent else old)
    assert [each.number for each in deployment.partitions] == list(range(count * factor))


@pytest.mark.parametrize("count", [2, 48, 1000, MAX_PARTITIONS])
def test_grown_partitions_are_spread_evenly_over_the_slots(count):
    partitions = Keys("any").partitions(count, is_grown=True)
    assert [each.slot * count // SLOTS for each in partitions] == list(range(count))
    assert {name_of(Keys("any"), each.key("ready")) for each in partitions} == {f"{TAG}ready"}


def test_no_tag_is_used_again_as_a_deployment_grows():
    keys = Keys("any")
    every = [
        *keys.partitions(2),
        *(each for power in range(2, 10) for each in keys.partitions(2**power, is_grown=True)),
    ]
    assert Counter(each.key("") for each in every).most_common(1)[0][1] == 1


def test_a_split_has_a_rule_for_every_key_of_a_partition():
    names = {kind.pattern.removeprefix(TAG) for kind in KINDS if kind.pattern.startswith(TAG)}
    moved = {f"{kind}:ID" for kind in listing.ACTOR_KEY_KINDS}
    moved |= {*moving.SORTED_INDEXES, *moving.SET_INDEXES, *moving.INHERITED, *moving.DROPPED}
    expiring = {"suspect:INPUT", "outbox-fault", "splitter", "running", "lockout", "connected", "unchecked-tokens"}
    assert names - moved - expiring == {"lease"}


def test_every_script_that_changes_an_actor_stops_at_a_seal():
    import turnkeep_workers.worker  # noqa: F401

    unguarded = {
        NAME_BY_SHA[sha]
        for sha, source in SOURCE_BY_SHA.items()
        if b"local partition = {}" in source and not re.search(rb"'SEALED |not partition.is_leased_to", source)
    }
    heartbeats = {"heartbeat.lua", "report_gateway.lua", "runner_heartbeat.lua", "lockout_report.lua"}
    assert unguarded == {*heartbeats, "lease.lua", "fill.lua"}
