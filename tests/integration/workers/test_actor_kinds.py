"""A new kind of actor needs one class and one line in the registry. Here a counter runs through real Redis."""

import secrets

import pytest

from turnkeep.admin.scans import Scans
from turnkeep.admin.transfer.checks import find_fault
from turnkeep.admin.transfer.records import Key
from turnkeep.engine.catalog import Catalog
from turnkeep.matches.reading import read_with_logs
from turnkeep.process.watchdog import Watchdog
from turnkeep.redis import RedisRouter
from turnkeep.redis.topology import Topology
from turnkeep.refusals import Refused
from turnkeep.runtime import leases, mailbox
from turnkeep.runtime.actor import Actor
from turnkeep.runtime.commit import Write
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.leases import Lease
from turnkeep.runtime.mailbox import ActorKind, Envelope, decode_answers
from turnkeep_workers import actors
from turnkeep_workers.cache import ActorCache
from turnkeep_workers.loop import OwnedPartition, RoundLoop

COUNTER = ActorKind(
    id_prefix="counter-",
    created_by=("open",),
    mailbox_limit=3,
    full_detail="This counter is busy.",
    refuse_unknown=lambda actor_id: Refused("not_found", f"There is no {actor_id}."),
)


class CounterActor(Actor):
    """Adds up the numbers that it is sent, and answers with the total."""

    kind = COUNTER

    def __init__(self, actor_id, catalog, supervisor):
        self.id, self.tip, self.total, self.fetched = actor_id, "", 0, None

    @classmethod
    async def fetch(cls, router, deployment, actors):
        found = await read_with_logs(router, deployment, [actor.id for actor in actors.stored])
        for actor, stored in zip(actors.stored, found, strict=True):
            actor.fetched = stored

    def load(self, mailbox, taken, owned_since_ms):
        if self.fetched:
            self.tip, self.total, self.fetched = self.fetched.tip, int(self.fetched.state), None
        return True

    def handle(self, mailbox, taken, batch, until_s):
        for envelope in mailbox.envelopes:
            self.total += int(envelope.params)
            batch.answer(envelope, self.total)
        self.tip = secrets.token_urlsafe(8)
        log_items = [envelope.params for envelope in mailbox.envelopes]
        ending = "delete" if mailbox.envelopes[-1].kind == "close" else None
        write = Write(self.tip, record=b"{}", state=b"%d" % self.total, log_items=log_items, ending=ending)
        batch.add(mailbox, len(mailbox.envelopes), write)


class Counters:
    """A sender and a worker's loop, on one partition."""

    def __init__(self, node):
        self.redis = node.client
        self.deployment = Deployment(Topology.from_url(node.url), f"test-{secrets.token_hex(4)}", 1)
        self.router = RedisRouter(self.deployment.topology, "test")
        self.answers = self.redis.pubsub()

    async def start(self):
        await self.deployment.sync_settings(self.router)
        (self.partition,) = self.deployment.partitions
        self.owned = OwnedPartition(Lease.for_worker(self.partition, "worker"), 0)
        await leases.update(self.router, "take", [self.owned.lease])
        self.redis.persist(self.partition.key("lease"))
        self.answers.ssubscribe(self.partition.answers_channel("sender"))
        assert self.answers.get_message(timeout=30)["type"] == "ssubscribe"
        self.restart_worker()

    def restart_worker(self):
        self.cache = ActorCache(10)
        self.rounds = RoundLoop(self.router, self.deployment, Catalog([]), Watchdog(), self.cache, "worker", id)

    async def submit(self, *envelopes):
        refused = await mailbox.submit(self.router, {self.partition: envelopes})
        return [(refusal.code, refusal.detail) for _, refusal in refused]

    async def send(self, *envelopes):
        """Returns the outcomes of one round."""
        assert await self.submit(*envelopes) == []
        await self.rounds.run_round([self.owned])
        return [outcome for _, outcome in decode_answers(self.answers.get_message(timeout=30)["data"])]


@pytest.fixture
async def counters(node, monkeypatch):
    monkeypatch.setattr(actors, "ACTOR_CLASSES", [*actors.ACTOR_CLASSES, CounterActor])
    counters = Counters(node)
    await counters.start()
    yield counters
    counters.answers.close()
    await counters.router.close()


def to_counter(kind, number):
    return Envelope(
        kind, "", "ann", "", reply_to="sender", actor_id="counter-a", actor_kind=COUNTER, params=b"%d" % number
    )


async def test_a_new_kind_is_created_cached_loaded_again_and_deleted(counters):
    assert await counters.send(to_counter("open", 1), to_counter("add", 2)) == [1, 3]
    assert len(counters.cache) == 1
    assert await counters.send(to_counter("add", 4)) == [7]

    counters.restart_worker()
    assert await counters.send(to_counter("add", 8)) == [15]
    assert counters.redis.lrange(counters.partition.key("log:counter-a"), 0, -1) == ["1", "2", "4", "8"]

    assert await counters.send(to_counter("close", 0)) == [15]
    assert counters.redis.keys(counters.partition.key("*counter-a")) == []


async def test_verify_and_import_do_not_take_a_new_kind_for_a_match(counters):
    await counters.send(to_counter("open", 1))
    assert await Scans(counters.router, counters.deployment.keys).match_ids([counters.partition]) == set()
    head = counters.redis.hmget(counters.partition.key("match:counter-a"), "record", "state")
    assert find_fault(Key("{TAG}:match:counter-a", "hash", [["record", head[0]], ["state", head[1]]])) is None


async def test_a_kind_says_which_envelopes_create_it(counters):
    refusal = ("not_found", "There is no counter-a.")
    assert await counters.submit(to_counter("add", 1), to_counter("create", 1)) == [refusal, refusal]


async def test_each_kind_in_one_batch_has_its_own_mailbox_limit_and_refusal(counters):
    to_match = Envelope("create", "chess", "ann", "Ann", actor_id="m" * 16, params=b"{}")
    assert await counters.submit(*[to_counter("open", 1), to_match] * 4) == [("mailbox_full", "This counter is busy.")]
    assert counters.redis.xlen(counters.partition.key(f"mailbox:{to_match.actor_id}")) == 4
