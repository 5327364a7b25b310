"""The consumer and the store, on a Redis in cluster mode. Each `DataResults` stands for a worker of its own."""

import asyncio
import secrets

import pytest

from tests.integration.player_data.game import game
from turnkeep import limits
from turnkeep.accounts.players import Players
from turnkeep.admin.player_data_checks import PlayerDataChecks
from turnkeep.admin.transfer.waiting_events import already_applied
from turnkeep.engine import stored_types
from turnkeep.engine.catalog import Catalog
from turnkeep.game.player_data import DataChange
from turnkeep.matches.archived_lists import trim_call
from turnkeep.player_data.results import DataResults
from turnkeep.player_data.store import DocumentStore, Write
from turnkeep.redis import Keys, RedisRouter, Unavailable
from turnkeep.redis.topology import Topology
from turnkeep.refusals import Refused
from turnkeep.runtime.events import PlayerDataChanged
from turnkeep.runtime.outbox import encode_event


class Rig:
    def __init__(self, node):
        self.redis, self.keys = node.client, Keys(f"test-{secrets.token_hex(4)}")
        self.router = RedisRouter(Topology.from_url(node.url), "test")
        self.partitions = self.keys.partitions(2)
        self.players = Players(self.router, self.keys)

    def worker(self, router=None):
        return DataResults(router or self.router, self.keys, Catalog([game]))

    def batch(self, *events, partition=0, first=1):
        return {self.partitions[partition]: [(b"1-%d" % number, event) for number, event in enumerate(events, first)]}

    async def value(self, player, document="wallet"):
        return (await DocumentStore(self.router, self.keys).read(game, player, [document]))[document].value

    async def change(self, player, write_id=None, document="wallet", writer="server", **change):
        write = Write(game, player, writer, write_id, {document: None})
        await DocumentStore(self.router, self.keys).change(write, [DataChange(player, document, **change)])

    def keys_of(self, player):
        return sorted(self.redis.scan_iter(self.keys.player(player).key("*"), count=10_000))

    async def faults(self, *events, replay=None):
        check = PlayerDataChecks(self.router, self.keys)
        for event in events:
            check.note(event.match, [event], has_ended=True)
        return await check.faults([event.match for event in events], lambda match: replay(check, match))


def won(match, player, *more):
    return PlayerDataChanged(match, "shop", 1, player, [*more, DataChange(player, "wallet", {"coins": 10})])


@pytest.fixture
async def rig(node):
    rig = Rig(node)
    rig.ann, rig.bob = [(await rig.players.create(name, None)).id for name in ("Ann", "Bob")]
    yield rig
    await rig.router.close()


async def test_an_old_batch_changes_nothing_however_late_and_the_bookkeeping_does_not_grow(rig):
    old = rig.batch(won("first", rig.ann))
    await rig.worker().deliver(old)
    key = rig.keys.player(rig.ann).key
    size = rig.keys_of(rig.ann), rig.redis.hlen(key("data")), rig.redis.hlen(key("data-cursors"))

    await rig.worker().deliver(rig.batch(*(won(f"m{number}", rig.ann) for number in range(250)), first=2))
    await rig.worker().deliver(old)

    assert await rig.value(rig.ann) == {"coins": 5 + 251 * 10}
    assert (rig.keys_of(rig.ann), rig.redis.hlen(key("data")), rig.redis.hlen(key("data-cursors"))) == size


async def test_an_old_batch_changes_nothing_once_a_floor_has_replaced_its_cursor(rig):
    await rig.worker().deliver(old := rig.batch(won("old", rig.ann)))
    before = await rig.value(rig.ann)
    await rig.router.call(trim_call(rig.keys, rig.ann, [], floor_ms=2))
    assert rig.redis.hkeys(rig.keys.player(rig.ann).key("data-cursors")) == ["floor"]
    await rig.worker().deliver(old)
    assert await rig.value(rig.ann) == before
    await rig.worker().deliver(rig.batch(won("new", rig.ann), first=2))
    assert (await rig.value(rig.ann))["coins"] == before["coins"] + 10


async def test_two_matches_that_end_at_once_and_a_studios_writes_all_count_once(rig):
    batches = [rig.batch(won(f"m{partition}", rig.ann), partition=partition) for partition in (0, 1)]
    await asyncio.gather(
        *(rig.worker().deliver(batch) for batch in batches * 3),
        *(rig.change(rig.ann, f"order {number}", add={"coins": 100}) for number in [*range(5)] * 2),
    )
    assert await rig.value(rig.ann) == {"coins": 5 + 20 + 500}


@pytest.mark.parametrize("calls_before_death", range(1, 6))
async def test_a_worker_may_die_after_any_call(rig, calls_before_death):
    class Dying(RedisRouter):
        calls = 0

        async def try_all(self, calls, **how):
            replies = await rig.router.try_all(calls, **how)
            self.calls += 1
            if self.calls == calls_before_death:
                raise Unavailable("died")
            return replies

    await rig.change(rig.ann, document="decks", put={"own": "text"})
    batch = rig.batch(won("fits", rig.ann), won("unfit", rig.ann, DataChange(rig.ann, "decks", {"own": ["red"]})))
    with pytest.raises(Unavailable):
        await rig.worker(Dying(None, "test")).deliver(batch)
    await rig.worker().deliver(batch)

    assert await rig.value(rig.ann) == {"coins": 15}
    assert [result.match for result in await rig.worker().unapplied(0, 50)] == ["unfit"]


@pytest.mark.parametrize(
    ("held", "code"), [("many", "change_failed"), (2**64 - 1, "change_failed"), (None, "document_too_large")]
)
async def test_a_result_that_does_not_fit_is_set_aside_whole_and_holds_up_nobody(rig, held, code):
    full = {"coins": 5, "pad": "x" * (limits.PLAYER_DOCUMENT_BYTES - len('{"coins":5,"pad":""}'))}
    await rig.change(rig.ann, put=full if held is None else {"coins": held})
    unfit = won("unfit", rig.ann, DataChange(rig.ann, "decks", {"own": ["red"]}))
    later = PlayerDataChanged("later", "shop", 1, rig.ann, [DataChange(rig.ann, "decks", {"own": ["blue"]})])
    worker = rig.worker()
    await worker.deliver(rig.batch(unfit, won("unfit", rig.bob), later))

    assert (await rig.value(rig.bob), await rig.value(rig.ann, "decks")) == ({"coins": 15}, {"own": ["blue"]})
    assert [(r.player, r.changes, r.code) for r in await worker.unapplied(0, 50)] == [(rig.ann, unfit.changes, code)]
    (fault,) = await rig.faults(unfit, later)
    assert "does not fit the result of match unfit" in fault
    with pytest.raises(Refused, match=code):
        await worker.resolve(rig.ann, "unfit", apply=True)

    await rig.change(rig.ann, put={"coins": 1, "pad": None})
    await worker.resolve(rig.ann, "unfit", apply=True)
    await worker.deliver(rig.batch(unfit))
    with pytest.raises(Refused, match="unknown_result"):
        await worker.resolve(rig.ann, "unfit", apply=True)
    assert (await rig.value(rig.ann), await rig.value(rig.ann, "decks")) == ({"coins": 11}, {"own": ["blue", "red"]})
    assert (await worker.unapplied(0, 50), await rig.faults(unfit, later)) == ([], [])


async def test_a_result_beyond_the_limit_of_unapplied_ones_is_reported_as_missing(rig, monkeypatch):
    monkeypatch.setattr(limits, "UNAPPLIED_RESULTS_PER_PLAYER", 1)
    await rig.change(rig.ann, put={"coins": "many"})
    events = won("kept", rig.ann), won("beyond", rig.ann)
    await rig.worker().deliver(rig.batch(*events))
    await rig.worker().resolve(rig.ann, "kept", apply=False)
    assert await rig.faults(*events) == [f"the shop data of player {rig.ann} lacks the result of match beyond"]


async def test_erasure_leaves_nothing_and_a_later_result_brings_nothing_back(rig):
    for writer in ("server", "owner"):
        await rig.change(rig.ann, "id", writer=writer, put={"coins": "many"})
    await rig.worker().deliver(rig.batch(won("unfit", rig.ann)))
    assert len(rig.keys_of(rig.ann)) == 6

    await rig.players.delete(rig.ann)
    await rig.worker().deliver(rig.batch(late := won("late", rig.ann), won("late", rig.bob), first=2))

    assert (rig.keys_of(rig.ann), await rig.worker().unapplied(0, 50), await rig.faults(late)) == ([], [], [])
    assert await rig.value(rig.bob) == {"coins": 15}


async def test_a_players_own_writes_do_not_push_out_the_servers_ids(rig, monkeypatch):
    monkeypatch.setattr(limits, "KEPT_DATA_WRITE_IDS", 2)
    await rig.change(rig.ann, "order", add={"coins": 1})
    for number in range(3):
        await rig.change(rig.ann, str(number), "settings", "owner", put={"volume": number})
    await rig.change(rig.ann, "order", add={"coins": 1})
    assert await rig.value(rig.ann) == {"coins": 6}
    assert rig.redis.llen(rig.keys.player(rig.ann).key("data-writes:owner")) == 2


async def test_nothing_is_written_while_the_last_release_shares_the_redis(rig):
    stored_types.use_versions({})
    with pytest.raises(stored_types.NotYetReadable):
        await rig.change(rig.ann, add={"coins": 1})


async def test_an_export_leaves_out_the_waiting_events_that_have_been_applied(rig):
    applied, waiting = won("applied", rig.ann), won("waiting", rig.ann)
    await rig.worker().deliver(rig.batch(applied))
    entries = [[b"1-1", b"fact", encode_event(applied)], [b"1-2", b"fact", encode_event(waiting)]]
    assert await already_applied(rig.router, rig.keys, rig.partitions[0], entries) == {b"1-1": applied}


async def test_verify_finds_a_doubled_result_that_hides_a_lost_one(rig):
    doubled, lost = won("doubled", rig.ann), won("lost", rig.ann)
    await rig.worker().deliver(rig.batch(doubled, doubled))
    assert len(await rig.faults(doubled, lost)) == 1


async def test_verify_replays_a_match_that_has_ended_while_it_ran(rig):
    early, late = won("early", rig.ann), won("late", rig.ann)
    await rig.worker().deliver(rig.batch(early, late))
    rig.redis.zadd(rig.keys.player(rig.ann).key("matches"), {"early": 1, "late": 2})

    async def replay(check, match):
        check.note(match, [late], has_ended=True)

    assert await rig.faults(early, replay=replay) == []
