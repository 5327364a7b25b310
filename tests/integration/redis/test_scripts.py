"""The Lua scripts on a real Redis in cluster mode, which refuses any script that touches another slot."""

import secrets

import pytest
from redis.crc import key_slot

from turnkeep import limits
from turnkeep.accounts.players import Player
from turnkeep.accounts.session_keys import Attempt, SessionKeys
from turnkeep.matches.lists import Lists
from turnkeep.matches.projections import project
from turnkeep.matches.reading import read_matches
from turnkeep.matches.updates import latest_consecutive
from turnkeep.matchmaking.tickets import POOL
from turnkeep.messaging.notices import inbox_of, notices_after
from turnkeep.redis import Keys, RedisRouter
from turnkeep.redis.topology import Topology
from turnkeep.runtime import commit, heartbeats, leases, mailbox, outbox
from turnkeep.runtime.commit import Batch, Committed, Owner, Rejected, Write
from turnkeep.runtime.deployment import Deployment, Incompatible
from turnkeep.runtime.events import ChallengeClosed, ChallengeOpened, PlayerNotified
from turnkeep.runtime.heartbeats import HeartbeatState, RunnerHeartbeat
from turnkeep.runtime.leases import Lease, Renewal
from turnkeep.runtime.mailbox import MATCH, Envelope


class Store:
    def __init__(self, node):
        self.redis = node.client
        self.deployment = Deployment(Topology.from_url(node.url), f"test-{secrets.token_hex(4)}", 1)
        self.router = RedisRouter(self.deployment.topology, "test")

    async def open(self):
        await self.deployment.sync_settings(self.router)
        (self.partition,) = self.deployment.partitions
        await heartbeats.send_gateway_heartbeat(self.router, {self.partition: HeartbeatState()}, "gateway")
        self.lease = Lease.for_worker(self.partition, "worker")
        await leases.update(self.router, "take", [self.lease])
        self.redis.persist(self.partition.key("lease"))

    async def submit(self, match, count=1, kind="create", player="ann", actor_kind=MATCH):
        envelopes = [
            Envelope(kind, "name", player, "Name", actor_id=match, actor_kind=actor_kind, params=b"{}")
        ] * count
        return [refusal.code for _, refusal in await mailbox.submit(self.router, {self.partition: envelopes})]

    async def take(self, owner=None):
        return (await commit.take(self.router, [owner or Owner(self.lease)], RunnerHeartbeat()))[0]

    async def commit(self, *mailboxes, wake_ms=None):
        batch, frames = Batch(self.lease), [b"frame:0", b"frame"]
        for taken in mailboxes:
            write = Write(taken.tip + "x", wake_ms, b'["ann"]', b"state", [b"entry"], frames, [b"event"])
            batch.add(taken, len(taken.envelopes), write)
        batch.answers["gateway"].append((1, 1))
        return (await commit.commit(self.router, [batch]))[0]

    def dump(self):
        return {key: self.redis.dump(key) for key in self.redis.scan_iter(f"{self.deployment.keys.prefix}:*")}

    def publications(self):
        return self.redis.info("commandstats").get("cmdstat_spublish", {}).get("calls")


@pytest.fixture
async def store(node):
    store = Store(node)
    await store.open()
    yield store
    await store.router.close()


async def test_envelopes_stay_until_their_commit_and_later_ones_survive_it(store):
    await store.submit("m")
    (mailbox,) = (await store.take()).mailboxes
    assert (await store.take()).mailboxes == [mailbox]
    await store.submit("m", 2)
    assert (await store.commit(mailbox)).still_ready == 1
    (rest,) = (await store.take()).mailboxes
    assert (rest.tip, len(rest.envelopes)) == ("x", 2)
    (stored,) = await read_matches(store.router, store.deployment, ["m"], "log")
    assert (stored.state, stored.items) == (b"state", [b"entry"])


async def test_a_worker_that_lost_its_lease_can_neither_commit_nor_publish(store):
    await store.submit("m")
    (mailbox,) = (await store.take()).mailboxes
    store.redis.set(store.partition.key("lease"), "another")
    before = store.dump(), store.publications()
    assert await store.commit(mailbox) is Rejected.FENCED
    assert await store.take() is Rejected.FENCED
    for action in ("cut", "take", "release"):
        assert await leases.update(store.router, action, [store.lease]) == [False]
    assert await leases.renew(store.router, [store.lease]) == [Renewal.LOST]
    assert (store.dump(), store.publications()) == before


async def test_one_stale_match_stops_the_whole_batch_before_any_write(store):
    await store.submit("a")
    await store.submit("b")
    first, second = (await store.take()).mailboxes
    assert isinstance(await store.commit(second), Committed)
    before = store.dump(), store.publications()
    assert await store.commit(first, second) is Rejected.STALE
    assert (store.dump(), store.publications()) == before


async def test_an_expired_lease_is_not_renewed(store):
    store.redis.delete(store.partition.key("lease"))
    assert await leases.renew(store.router, [store.lease]) == [Renewal.LOST]


async def test_a_busy_match_goes_to_the_back_of_the_queue(store):
    await store.submit("busy", 30)
    await store.submit("quiet")
    busy, _ = (await store.take()).mailboxes
    assert len(busy.envelopes) == commit.ENVELOPES_PER_ACTOR
    await store.commit(busy)
    assert [mailbox.actor_id for mailbox in (await store.take()).mailboxes] == ["quiet", "busy"]


async def test_a_mailbox_is_bounded_keeps_room_for_its_players_and_still_takes_a_tick(store):
    assert await store.submit("m", kind="command") == ["unknown_match"]
    await store.submit("m")
    await store.commit(*(await store.take()).mailboxes, wake_ms=1)
    half = limits.WAITING_PER_MATCH // 2
    assert await store.submit("m", half + 1, "command", "spectator") == ["mailbox_full"]
    assert await store.submit("m", half + 1, "command", "ann") == ["mailbox_full"]
    await store.take()
    assert store.redis.xlen(store.partition.key("mailbox:m")) == limits.WAITING_PER_MATCH + 1


async def test_no_timer_fires_past_the_last_gateway_until_the_outage_is_logged(store):
    await store.submit("m")
    taken = await store.take()
    await store.commit(*taken.mailboxes, wake_ms=taken.now_ms - 3000)
    store.redis.hset(store.partition.key("pulse"), "gateway_ms", taken.now_ms - 5000)
    assert (await store.take()).mailboxes == []
    await heartbeats.send_gateway_heartbeat(store.router, {store.partition: HeartbeatState()}, "gateway")
    later = await store.take()
    assert [envelope.params for envelope in later.mailboxes[0].envelopes] == [b""]
    lines = store.redis.lrange(store.partition.key("outages"), 0, -1)
    assert any(line.startswith(f"{taken.now_ms - 5000} ") and line.endswith(" no_gateway") for line in lines)


def test_stored_frames_are_put_in_order_and_end_at_a_gap():
    stored = [b"1 %d tip before -\n{}" % seq for seq in (8, 9, 3, 4, 7)]
    assert [update.seq for update in latest_consecutive(stored)] == [7, 8, 9]


async def test_a_pool_takes_a_burst_that_a_match_would_refuse(store):
    assert await store.submit("pool", limits.WAITING_PER_POOL + 1, "enter", actor_kind=POOL) == ["mailbox_full"]


async def test_only_matches_with_envelopes_are_left_ready(store):
    kinds = [("gone", "command"), ("late", "command"), ("late", "create"), ("late", "command")]
    envelopes = [
        Envelope(kind, '","kind":"create', "ann", "Name", actor_id=match, params=b"{}") for match, kind in kinds
    ]
    refused = await mailbox.submit(store.router, {store.partition: envelopes})
    assert [(envelope.actor_id, refusal.code) for envelope, refusal in refused] == [
        ("gone", "unknown_match"),
        ("late", "unknown_match"),
    ]
    assert store.redis.zrange(store.partition.key("ready"), 0, -1) == ["late"]
    assert [len(mailbox.envelopes) for mailbox in (await store.take()).mailboxes] == [2]


async def test_an_event_that_is_delivered_again_cannot_undo_a_later_one(store):
    lists = Lists(store.router, store.deployment.keys)
    opened, closed = (b"9-0", ChallengeOpened("m", "g", "ann", 1, None)), (b"10-0", ChallengeClosed("m", "g", "ann"))
    await project(store.router, store.deployment.keys, {store.partition: [opened]})
    assert await lists.open_matches("g", 0, 9) == ["m"]
    await project(store.router, store.deployment.keys, {store.partition: [opened, closed]})
    await project(store.router, store.deployment.keys, {store.partition: [opened]})
    assert await lists.open_matches("g", 0, 9) == []
    assert await outbox.read_pages(store.router, {store.partition: ["lists"]}) == {store.partition: []}


async def test_a_place_in_the_quota_lasts_while_its_match_can_be_joined(store):
    lists = Lists(store.router, store.deployment.keys)
    places = {match: await lists.reserve_open("ann", match, 3) for match in "abcd"}
    assert (places["d"], await lists.reserve_open("ann", "a", 3)) == (None, b"")
    open_for_ever, expired = ChallengeOpened("a", "g", "ann", 1, None), ChallengeOpened("c", "g", "ann", 1, 2)
    await project(store.router, store.deployment.keys, {store.partition: [(b"1-0", open_for_ever), (b"2-0", expired)]})
    for match in "ab":
        await lists.release_open("ann", match, places[match])
    assert [bool(await lists.reserve_open("ann", match, 3)) for match in "efg"] == [True, True, False]


async def test_scripts_are_loaded_again_after_a_flush_and_run_once(store):
    store.redis.script_flush()
    assert await store.submit("m") == []
    assert store.redis.xlen(store.partition.key("mailbox:m")) == 1


async def test_the_number_of_partitions_and_the_format_are_fixed(store):
    with pytest.raises(Incompatible, match="first started with 1 partitions"):
        await Deployment(store.deployment.topology, store.deployment.keys.prefix, 4).sync_settings(store.router)
    store.redis.hset(store.deployment.keys.cluster.key("settings"), "format", 99)
    with pytest.raises(Incompatible, match="format 99"):
        await store.deployment.sync_settings(store.router)


@pytest.mark.parametrize("count", [16, 48, 256])
def test_partitions_are_spread_evenly_over_the_slots(count):
    slots = [key_slot(partition.key("lease").encode()) for partition in Keys("any").partitions(count)]
    assert [slot * count // 16384 for slot in slots] == list(range(count))


async def test_a_session_key_is_free_only_when_no_attempt_may_have_been_applied(store):
    keys = SessionKeys(store.router, store.deployment.keys)
    store.redis.hset(store.deployment.keys.player("ann").key("profile"), "name", "Ann")
    lock, _ = await keys.mint(Player("ann", "Ann"), None)
    first, twin, crowded_out, resent = (Attempt(Player("ann", "Ann", lock.id), "m", "call") for _ in range(4))
    for attempt in (first, twin):
        await keys.reserve(attempt)
    await keys.finish(twin, "refused")
    await keys.finish(first, "unknown")
    await keys.reserve(crowded_out)
    await keys.finish(crowded_out, "unsent")
    assert (await keys.find("ann", lock.id)).match == "m"
    await keys.reserve(resent)
    await keys.finish(resent, "refused")
    assert (await keys.find("ann", lock.id)).match is None


async def test_challenges_cannot_push_other_notices_out_of_an_inbox(store):
    events = [
        PlayerNotified("ann", {"kind": "challenge" if number else "turn"}) for number in range(limits.KEPT_NOTICES + 5)
    ]
    await project(
        store.router,
        store.deployment.keys,
        {store.partition: [(b"%d-0" % n, event) for n, event in enumerate(events, 1)]},
    )
    kept = await notices_after(store.router, inbox_of(store.deployment.keys.player("ann")), 0)
    assert [notice.fields["kind"] for notice in kept] == ["turn"] + ["challenge"] * limits.KEPT_CHALLENGE_NOTICES


async def test_a_full_outage_log_merges_two_outages_and_loses_no_time(store):
    key = store.partition.key("outages")
    store.redis.rpush(key, "1000 9000 paused", "10000 11200 no_worker", "20000 22000 no_gateway")
    store.redis.rpush(key, *(f"{n}0000 {n}3000 no_worker" for n in range(10, 1007)))
    await heartbeats.set_clocks(store.router, [store.partition], "pause")
    await heartbeats.set_clocks(store.router, [store.partition], "resume")
    assert store.redis.llen(key) == 1000
    assert store.redis.lrange(key, 0, 2) == ["1000 9000 paused", "18800 22000 no_gateway", "100000 103000 no_worker"]


async def test_clocks_run_only_as_far_as_every_live_gateway_has_served(store):
    async def heartbeat_of(gateway, behind_ms=0):
        known = {store.partition: HeartbeatState()}
        (heartbeat,) = (
            await heartbeats.send_gateway_heartbeat(store.router, known, gateway, "serving", behind_ms)
        ).values()
        return [outage.reason for outage in heartbeat.outage_log.ongoing]

    def go_silent(for_ms):
        then_ms = store.deployment.now_ms() - for_ms
        store.redis.zadd(store.partition.key("gateways"), {"other": then_ms})
        store.redis.hset(store.partition.key("pulse"), "gateway_ms", then_ms)

    with store.redis.pubsub() as other:
        other.ssubscribe(store.partition.answers_channel("other"))
        assert other.get_message(timeout=30)["type"] == "ssubscribe"
        go_silent(5000)
        assert await heartbeat_of("gateway") == ["no_gateway"]
        assert await heartbeat_of("other", behind_ms=60_000) == await heartbeat_of("gateway") == ["no_gateway"]
        go_silent(16_000)
        assert await heartbeat_of("gateway") == []
        other.sunsubscribe()
        while other.get_message(timeout=30)["type"] != "sunsubscribe":
            pass
    go_silent(5000)
    assert await heartbeat_of("gateway") == []


async def test_clocks_stand_still_until_a_worker_that_is_behind_catches_up(store):
    async def outages():
        known = {store.partition: HeartbeatState()}
        (state,) = (await heartbeats.send_gateway_heartbeat(store.router, known, "gateway")).values()
        return [outage.reason for outage in state.outage_log.ongoing]

    pulse, ready, now_ms = store.partition.key("pulse"), store.partition.key("ready"), store.deployment.now_ms()
    store.redis.hset(pulse, mapping={"worker_ms": now_ms + 600_000, "gateway_ms": now_ms - 5000})
    store.redis.zadd(ready, dict.fromkeys("abcd", now_ms - 3000) | {"new": now_ms + 600_000})
    await outages()
    assert await outages() == ["overloaded"]
    store.redis.zrem(ready, "a")
    assert await outages() == []
    assert store.redis.hget(pulse, "last_outage").split()[::2] == [str(now_ms - 5000), "overloaded"]


async def test_a_gateways_first_report_is_persisted_and_few_of_the_next(store):
    async def is_persisted():
        # Taking the turn would be a write of its own.
        store.redis.hset(store.partition.key("pulse"), "turn_ms", store.deployment.now_ms())
        before = store.redis.info("persistence")["aof_current_size"]
        await store.router.call(heartbeats.REPORT_GATEWAY(store.partition.script_keys, "serving", "new", 0))
        return store.redis.info("persistence")["aof_current_size"] > before

    first, *others = [await is_persisted() for _ in range(20)]
    assert first
    assert sum(others) < 10


async def test_a_late_heartbeat_is_passed_on_out_of_turn(store):
    pulse, known = store.partition.key("pulse"), {store.partition: HeartbeatState()}
    known = await heartbeats.send_gateway_heartbeat(store.router, known, "gateway")
    now_ms = store.deployment.now_ms()
    store.redis.hset(pulse, mapping={"turn_ms": now_ms, "gateway_ms": now_ms - 700})
    await heartbeats.send_gateway_heartbeat(store.router, known, "gateway")
    assert int(store.redis.hget(pulse, "gateway_ms")) > now_ms - 100


async def test_a_commit_that_waited_to_be_durable_is_dated_when_it_is_published(store):
    await store.submit("m")
    await store.commit(*(await store.take()).mailboxes)
    head, held = store.partition.key("match:m"), store.partition.key("held")
    store.redis.hset(head, "committed_ms", 5)
    store.redis.xadd(held, {"feed:m": "frame"}, "5-0")
    store.redis.xadd(held, {"feed:gone": "frame"}, "5-1")
    (published_ms,) = (await commit.publish(store.router, {Owner(store.lease): b"5-1"})).values()
    assert store.redis.hget(head, "committed_ms") == str(published_ms)
    assert not store.redis.exists(store.partition.key("match:gone"))


async def test_a_held_message_is_published_once_and_removed_by_the_next_take(store):
    held, owner = store.partition.key("held"), Owner(store.lease)
    first, second, third = (store.redis.xadd(held, {"feed:gone": "frame"}).encode() for _ in range(3))
    before, published = store.dump(), store.publications() or 0
    for watermark in (first, second):
        await commit.publish(store.router, {owner: watermark})
    assert (store.dump(), store.publications()) == (before, published + 2)
    assert (await store.take(owner)).unpublished == third
    assert store.redis.xlen(held) == 1


async def test_a_message_is_published_although_a_fail_over_took_its_id_back(store):
    owner = Owner(store.lease, unpublished_from="9-0")
    store.redis.xadd(store.partition.key("held"), {"feed:gone": "frame"}, "5-0")
    published = store.publications() or 0
    await commit.publish(store.router, {owner: b"5-0"})
    assert store.publications() == published + 1
