"""The relay and its consumers on a real Redis: each consumer has its own cursor, and none waits for another."""

import asyncio
import json
import secrets
from collections import Counter
from typing import get_args

import pytest

from tests.support.processes import eventually
from turnkeep.admin.cluster_stats import read_cluster_stats
from turnkeep.admin.status import status_of
from turnkeep.admin.transfer.checks import find_fault
from turnkeep.admin.transfer.exporter import Exporter
from turnkeep.admin.transfer.records import Key
from turnkeep.engine.catalog import Catalog
from turnkeep.jobs.webhook_events import register_receiver
from turnkeep.process.tasks import running
from turnkeep.redis import RedisRouter, Unavailable
from turnkeep.redis.topology import Topology
from turnkeep.runtime import outbox
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.events import (
    ChallengeClosed,
    ChallengeOpened,
    MatchFinished,
    MatchListed,
    MatchRated,
    OutboxEvent,
    PlayerNotified,
    Result,
)
from turnkeep_workers.consumers import runner
from turnkeep_workers.consumers.consumer import events_in
from turnkeep_workers.consumers.registry import all_consumers
from turnkeep_workers.consumers.relay import Relay

MINUTE_MS = 60_000


class Rig:
    """A relay with the real consumers, and no worker around it."""

    def __init__(self, server):
        self.redis = server.client
        self.name = f"test-{secrets.token_hex(4)}"
        self.deployment = Deployment(Topology.from_url(server.url), self.name, 2)
        self.router = RedisRouter(self.deployment.topology, self.name)
        self.consumers = {
            consumer.name: consumer for consumer in all_consumers(self.router, self.deployment, Catalog([]), None)
        }
        self.relay = Relay(self.router, [*self.consumers.values()], lambda: self.deployment.partitions)
        # How often each consumer has delivered each event.
        self.deliveries = Counter()
        self.before_delivery = {}
        for consumer in self.consumers.values():
            self._observe(consumer)

    def _observe(self, consumer):
        deliver = consumer.deliver

        async def observed(batch):
            if hook := self.before_delivery.get(consumer.name):
                await hook(batch)
            await deliver(batch)
            self.deliveries.update((consumer.name, repr(event)) for event in events_in(batch))

        consumer.deliver = observed

    def append(self, partition, events, entry_id="*"):
        pipeline = self.redis.pipeline(transaction=False)
        for event in events:
            pipeline.xadd(partition.key("outbox"), {"fact": outbox.encode_event(event)}, id=entry_id)
        pipeline.execute()
        self.relay.wake(partition)

    def applied(self):
        keys = self.deployment.keys
        return {
            "lists": self.redis.zcard(keys.player("ann").key("matches")),
            "results": self.redis.xlen(keys.results.key("feed")),
            "ratings": self.redis.llen(keys.ladder("go").key("log")),
        }

    def backlog(self):
        return sum(self.redis.xlen(partition.key("outbox")) for partition in self.deployment.partitions)

    def lagging(self):
        return [runner.name for runner in self.relay.runners if runner.lag_ms(self.deployment.now_ms()) >= MINUTE_MS]


def match_events(match):
    result = Result(match, 1, ("ann", "bob"), (1, 2))
    return MatchListed(match, "ann", 1), MatchFinished({"match": match}), MatchRated("go", result)


@pytest.fixture
async def rig(shared_redis):
    rig = Rig(shared_redis)
    await rig.deployment.sync_settings(rig.router)
    yield rig
    await rig.router.close()


async def test_names_are_unique_words_and_every_event_has_a_consumer(rig):
    consumers = all_consumers(rig.router, rig.deployment, Catalog([]), None)
    assert len({consumer.name for consumer in consumers if consumer.name.isidentifier()}) == len(consumers)
    assert {kind for consumer in consumers for kind in consumer.subscribes_to} == set(get_args(OutboxEvent))


@pytest.mark.parametrize("stalled", ["lists", "ratings"])
@pytest.mark.parametrize("how", ["raises", "finds its shard down", "hangs"])
async def test_a_stalled_consumer_holds_up_no_other_and_then_catches_up(rig, stalled, how):
    released = asyncio.Event()

    async def stall(_batch):
        if how == "hangs":
            await released.wait()
        elif not released.is_set():
            raise RuntimeError if how == "raises" else Unavailable("its shard is down")

    rig.before_delivery[stalled] = stall
    old_id, per_partition = f"{rig.deployment.now_ms() - MINUTE_MS}-*", outbox.EVENTS_PER_READ + 10
    for partition in rig.deployment.partitions:
        matches = (f"m{partition.number}-{number}" for number in range(per_partition))
        rig.append(partition, [event for match in matches for event in match_events(match)], old_id)
    total = 2 * per_partition + 1
    everything = dict.fromkeys(rig.applied(), total)

    async with running(rig.relay.run()):
        await eventually(lambda: rig.applied()["results"] == total - 1, "the backlog")
        rig.append(rig.deployment.partitions[0], match_events("later"))
        await eventually(lambda: rig.applied() == everything | {stalled: 0}, "the other consumers")
        await eventually(lambda: rig.backlog() == total, "only the stalled consumer's events to be kept")
        await eventually(lambda: rig.lagging() == [stalled], "the lag of the stalled consumer alone")
        status = status_of(await read_cluster_stats(rig.router, rig.deployment.keys), [])
        assert list(status["consumer_lag_ms"]) == [stalled]
        assert any(fault.startswith(f"The {stalled} consumer is") for fault in status["faults"])
        blocked = [fault for fault in status["faults"] if "is blocked" in fault and f"consumer {stalled}" in fault]
        assert len(blocked) == (2 if how == "raises" else 0)

        released.set()
        await eventually(lambda: not (rig.backlog() or rig.lagging() or rig.relay.blocked), "it to catch up")
    assert rig.applied() == everything
    assert (len(rig.deliveries), set(rig.deliveries.values())) == (3 * total, {1})
    assert rig.redis.keys(f"{rig.name}:*:outbox-cursors") == []


async def test_a_delivery_that_never_returns_is_cancelled_and_tried_again(rig, monkeypatch):
    async def hang_once(_batch):
        del rig.before_delivery["ratings"]
        await asyncio.Event().wait()

    monkeypatch.setattr(runner, "_DELIVERY_TIMEOUT_S", 0.2)
    rig.before_delivery["ratings"] = hang_once
    rig.append(rig.deployment.partitions[0], match_events("m"))
    async with running(rig.relay.run()):
        await eventually(lambda: rig.applied()["ratings"] == 1 and not rig.backlog(), "the second try")


@pytest.mark.parametrize("how", ["is damaged", "finds its shard down"])
async def test_a_ladder_that_cannot_be_written_holds_up_no_other_ladder(rig, how):
    async def fail(batch):
        if how == "finds its shard down" and any(event.ladder == "broken" for event in events_in(batch)):
            raise Unavailable("its shard is down")

    rig.before_delivery["ratings"] = fail
    log, per_partition = rig.deployment.keys.ladder("broken").key("log"), outbox.EVENTS_PER_READ + 10
    rig.redis.set(log, "not a list")
    rig.append(rig.deployment.partitions[0], [MatchRated("broken", Result("first", 0, ("ann", "bob"), (1, 2)))])
    for partition in rig.deployment.partitions:
        rig.append(partition, [match_events(f"m{partition.number}-{number}")[-1] for number in range(per_partition)])
    async with running(rig.relay.run()):
        await eventually(lambda: rig.applied()["ratings"] == 2 * per_partition, "the other ladder")
        await eventually(lambda: rig.backlog() == 1, "only the broken ladder's result to be kept")
        assert list(rig.relay.blocked) == (rig.deployment.partitions[:1] if how == "is damaged" else [])
        rig.before_delivery.clear()
        rig.redis.delete(log)
        await eventually(lambda: not (rig.backlog() or rig.relay.blocked), "the broken ladder")
    assert (rig.redis.llen(log), set(rig.deliveries.values())) == (1, {1})


async def test_a_delivery_that_outlasts_its_connection_is_not_acknowledged(rig):
    """The connection may now lead to a new master, which may lack what was read or written before."""
    entered, released = asyncio.Event(), asyncio.Event()
    attempts = []

    async def wait_for_release(batch):
        attempts.append(batch)
        entered.set()
        await released.wait()

    partition = rig.deployment.partitions[0]
    rig.before_delivery["ratings"] = wait_for_release
    rig.append(partition, match_events("first"))
    async with running(rig.relay.run()):
        await entered.wait()
        (connection,) = (client for client in rig.redis.client_list() if client["name"] == rig.name)
        rig.redis.client_kill_filter(_id=connection["id"])
        rig.append(partition, [MatchListed("second", "ann", 2)])
        await eventually(lambda: rig.applied()["lists"] == 2, "the others to reconnect")
        released.set()
        await eventually(lambda: not rig.backlog(), "the rating")
    assert (len(attempts), rig.applied()["ratings"]) == (2, 1)


async def read(rig, partition, *consumers):
    return (await outbox.read_pages(rig.router, {partition: consumers}))[partition]


def matches_on(pages):
    return {" ".join(page.consumers): [event.match for _, event in page.entries] for page in pages}


async def acknowledge(rig, page, consumer):
    await outbox.acknowledge(rig.router, {page: {consumer: set()}}, {MatchListed: ["fast", "slow"]})


async def test_level_consumers_share_a_page_and_an_entry_stays_until_both_have_passed_it(rig):
    partition = rig.deployment.partitions[0]
    rig.append(partition, [MatchListed("a", "ann", 1)])
    (page,) = await read(rig, partition, "fast", "slow")
    await acknowledge(rig, page, "fast")
    rig.append(partition, [MatchListed("b", "ann", 1)])
    assert matches_on(await read(rig, partition, "fast", "slow")) == {"fast": ["b"], "slow": ["a", "b"]}
    await acknowledge(rig, page, "slow")
    assert (matches_on(await read(rig, partition, "fast", "slow")), rig.backlog()) == ({"fast slow": ["b"]}, 1)


async def test_a_late_acknowledgement_does_not_skip_entries_whose_ids_went_back(rig):
    partition = rig.deployment.partitions[0]
    rig.append(partition, [MatchListed("rolled back", "ann", 1)], "9-0")
    (page,) = await read(rig, partition, "fast")
    rig.redis.delete(partition.key("outbox"))
    rig.append(partition, [MatchListed("on the new master", "ann", 1)], "5-0")
    await acknowledge(rig, page, "fast")
    assert matches_on(await read(rig, partition, "fast")) == {"fast": ["on the new master"]}


async def test_cursors_stay_usable_after_a_relay_without_cursors_has_deleted_their_entries(rig):
    partition = rig.deployment.partitions[0]
    rig.append(partition, [MatchListed("a", "ann", 1)])
    (page,) = await read(rig, partition, "fast")
    await acknowledge(rig, page, "fast")
    assert rig.redis.pttl(partition.key("outbox-cursors")) > 0
    rig.redis.xdel(partition.key("outbox"), page.entries[0][0])
    rig.append(partition, [MatchListed("b", "ann", 1)])
    assert matches_on(await read(rig, partition, "fast", "slow")) == {"fast": ["b"], "slow": ["b"]}


async def test_entries_kept_for_a_consumer_that_a_roll_back_has_removed_are_deleted(rig):
    partition = rig.deployment.partitions[0]
    rig.append(partition, [MatchListed("a", "ann", 1)])
    (page,) = await read(rig, partition, *rig.consumers)
    finished = {page: {name: set() for name in rig.consumers}}
    await outbox.acknowledge(rig.router, finished, {MatchListed: ["lists", "removed"]})
    rig.append(partition, [MatchListed("b", "ann", 1)])
    async with running(rig.relay.run()):
        await eventually(lambda: not rig.backlog(), "an empty outbox")


async def export(rig):
    records = [record async for record in Exporter(rig.router, rig.deployment, None).records()]
    assert [fault for record in records if (fault := find_fault(record))] == []
    return {record.name: record.items for record in records if isinstance(record, Key)}


async def test_an_export_does_not_reopen_a_challenge_whose_closing_has_left_the_outbox(rig):
    partition = rig.deployment.partitions[0]
    rig.before_delivery["expired_challenges"] = lambda _batch: asyncio.Event().wait()
    rig.append(partition, [ChallengeOpened("taken", "go", "ann", 1, None), ChallengeClosed("taken", "go", "ann")])
    async with running(rig.relay.run()):
        await eventually(lambda: rig.backlog() == 1, "the lists")
    rig.append(partition, [waiting := ChallengeOpened("waiting", "go", "ann", 2, None)])
    assert [outbox.decode_event(event) for *_, event in (await export(rig))["{TAG}:outbox"]] == [waiting]


async def test_an_export_keeps_the_webhook_of_a_notice_that_is_in_its_inbox_already(rig):
    notice = {"kind": "turn", "match": "m", "at_ms": 1}
    await register_receiver(rig.router, rig.deployment, "studio")
    rig.before_delivery["notice_webhooks"] = lambda _batch: asyncio.Event().wait()
    rig.append(rig.deployment.partitions[0], [PlayerNotified("ann", notice)])
    async with running(rig.relay.run()):
        await eventually(lambda: rig.redis.keys(f"{rig.name}:*:outbox-cursors"), "the other consumers")
    exported = await export(rig)
    assert (len(exported["{player:ann}:notices"]), "{TAG}:outbox" in exported) == (1, False)
    assert [json.loads(body)["data"] for *_, body in exported["{jobs}:events:studio"]] == [{"player": "ann", **notice}]
