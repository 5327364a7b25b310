"""Whole tournaments, through crashes, outages and players who do not play."""

import asyncio
import functools

import orjson
import pytest

from tests.simulation.scripted import CHESS, simulated, until
from tests.support import race_v1, race_v2, table_game
from turnkeep.accounts.players import Players
from turnkeep.admin.tournament_checks import TournamentChecks
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.formats import decode_record
from turnkeep.engine.stored_types import ENVELOPE
from turnkeep.erasure.eraser import Eraser
from turnkeep.games.arena import commands as arena
from turnkeep.jobs.webhook_events import ReceiverEvents, register_receiver
from turnkeep.messaging.notices import inbox_of, newest_notices
from turnkeep.moderation.sanctions import Sanctions
from turnkeep.notifications.webhook_bodies import completed_body
from turnkeep.process.watchdog import Watchdog
from turnkeep.refusals import Refused
from turnkeep.runtime.mailbox import Envelope
from turnkeep.runtime.rollouts import Rollout, store_rollout
from turnkeep.tournaments import schedule
from turnkeep.tournaments.model import match_id_of, tournament_id_for
from turnkeep.tournaments.outcomes import settled
from turnkeep.tournaments.service import TournamentService
from turnkeep.tournaments.store import Tournaments
from turnkeep.tournaments.terms import Request
from turnkeep_workers.actors import tournament as tournament_actor

TABLES = Catalog([table_game.game])


@pytest.fixture(autouse=True)
def early_checks(monkeypatch):
    """Even simulated time costs heartbeats."""
    monkeypatch.setattr(schedule, "_CHECK_AFTER_MS", 1000)


def verified(test):
    """However the tournament went, `turnkeep verify` must get the same standings from its matches."""

    @functools.wraps(test)
    async def run(world, **fixtures):
        await test(world, **fixtures)
        checks = TournamentChecks(world.operator.router, world.operator.deployment, None)
        assert (await checks.faults(recheck_after_s=0.2), checks.checked > 0) == ([], True)

    return run


class Event:
    async def open(self, world, players, catalog=CHESS, **terms):
        await world.start(gateways=1, workers=1, catalog=catalog)
        await until(lambda: ENVELOPE.in_use == ENVELOPE.newest, "the version switch")
        self.world, self.catalog = world, catalog
        router, deployment = world.operator.router, world.operator.deployment
        self.store, accounts = Tournaments(router, deployment), Players(router, deployment.keys)
        self.players = [(await accounts.create(f"Player {number}", None)).id for number in range(players)]
        self.id = tournament_id_for(self.players[0], None)
        request = Request(**{"name": "Cup", "game": "chess", "break_s": 0} | terms)
        await self.call("create", self.players[0], request, catalog.newest(request.game))
        return self

    async def start(self, world, players, **terms):
        await self.open(world, players, **terms)
        for player in self.players:
            await self.call("join", player)
        await self.call("start", self.players[0])
        return self

    async def call(self, method, *arguments):
        def run(gateway):
            router, dispatcher = gateway.dispatcher.router, gateway.dispatcher
            service = TournamentService(router, dispatcher.deployment, dispatcher, self.catalog, Watchdog())
            return getattr(service, method)(self.id, *arguments)

        return await self.world.in_gateway(run)

    async def when(self, condition):
        for _ in range(300):
            if condition(tournament := await self.store.read(self.id)):
                return tournament
            await asyncio.sleep(0.1)
        raise AssertionError(f"It never came to that: {tournament}")

    async def boards(self, round_number):
        return await self.store.playing(await self.when(lambda now: now.round == round_number and now.playing))

    async def send(self, pairing, player, name, params=b"{}"):
        envelope = Envelope("command", name, player, "", actor_id=match_id_of(self.id, pairing.number), params=params)
        return await self.world.in_gateway(lambda gateway: gateway.dispatcher.send_command(envelope))

    async def resign(self, pairing):
        """Whoever entered later loses."""
        await self.send(pairing, max(pairing.entrants, key=self.players.index), "resign")

    def record(self, pairing):
        return decode_record(self.world.stored(match_id_of(self.id, pairing.number), "record"))

    async def statuses(self):
        return [(await self.store.entrant_of(self.id, player)).status for player in self.players]

    async def refusal(self, method, *arguments):
        with pytest.raises(Refused) as refused:
            await self.call(method, *arguments)
        return refused.value.code

    async def table(self):
        return [(self.players.index(each.id), each.points) for _, each in await self.store.standings(self.id)]


@simulated
@verified
async def test_a_swiss_counts_each_result_once_although_its_worker_dies_in_every_round(world):
    event = await Event().start(world, 6, format="swiss", rounds=3)
    for round_number, delay_s in enumerate((0, 0.02, 0.05), 1):
        for pairing in await event.boards(round_number):
            await event.resign(pairing)
        await asyncio.sleep(delay_s)
        world.stop(world.fleet.workers)
        await world.start(workers=1)
    ended = await event.when(lambda now: now.status == "ended")
    pairings, table = await event.store.pairings(ended), await event.table()
    assert (ended.end_reason, len(pairings), table[0], table[-1]) == ("finished", 9, (0, 3), (5, 0))
    assert sum(points for _, points in table) == 9
    assert [settled(pairing, event.record(pairing)) for pairing in pairings] == pairings
    listed = world.operator.deployment.keys.cluster.key("tournaments")
    await until(lambda: world.redis.data.peek("ZCOUNT", listed, b"%d" % 2**45, b"+inf"), "the list of the ended")


@simulated
@verified
async def test_a_swiss_counts_each_result_once_while_the_partitions_grow_in_every_round(world):
    event = await Event().start(world, 6, format="swiss", rounds=2)
    operator = world.operator
    for round_number, partitions in enumerate((4, 8), 1):
        first, *others = await event.boards(round_number)
        await event.resign(first)
        home = operator.deployment.partition_of(event.id).key("pulse")
        growth = world.process.create_task(operator.grow(partitions, after_s=0))
        await until(lambda home=home: world.redis.data.peek("HGET", home, b"split") == b"sealed", "its seal")
        await asyncio.gather(*map(event.resign, others))
        await growth
    ended = await event.when(lambda now: now.status == "ended")
    pairings, table = await event.store.pairings(ended), await event.table()
    assert (ended.end_reason, len(pairings), sum(points for _, points in table)) == ("finished", 6, 6)
    assert [settled(pairing, event.record(pairing)) for pairing in pairings] == pairings


@simulated
@verified
async def test_a_no_show_forfeits_unrated_and_is_paired_again_only_after_returning(world):
    event = await Event().start(world, 4, format="swiss", rounds=3, no_show_s=1, options={"rated": True})
    empty, played = await event.boards(1)
    await event.resign(played)
    second = await event.boards(2)
    absent, record = empty.entrants[0], event.record(empty)
    assert (record.places, record.forfeited) == ([2, 1], (0,))
    assert (await event.store.entrant_of(event.id, absent)).status == "absent"
    assert absent not in {entrant for pairing in second for entrant in pairing.entrants}
    ladder = world.operator.deployment.keys.ladder("chess")
    assert world.redis.data.peek("LLEN", ladder.key("log")) == 1

    await event.call("join", absent)
    await event.resign(second[0])
    assert absent in {entrant for pairing in await event.boards(3) for entrant in pairing.entrants}
    inbox = inbox_of(world.operator.deployment.keys.player(played.entrants[0]))
    await asyncio.sleep(0.2)
    notices = [notice.fields for notice in await newest_notices(world.operator.router, inbox, 0, 50)]
    assert [notice["round"] for notice in notices if notice["kind"] == "round"] == [3, 2, 1]


@simulated
@verified
async def test_an_outage_extends_an_arena_and_only_matches_that_end_in_time_count(world):
    event = await Event().start(world, 4, format="arena", duration_s=3)
    first, late = await event.boards(1)
    planned_ms = (await event.store.read(event.id)).ends_ms
    world.stop(world.fleet.workers)
    down_ms = world.now_ms
    await asyncio.sleep(4)
    await world.start(workers=1)
    lost_ms = world.now_ms - down_ms
    await event.resign(first)
    ended = await event.when(lambda now: now.status == "ended")
    await event.resign(late)
    await asyncio.sleep(0.2)
    assert ended.ends_ms - planned_ms == pytest.approx(lost_ms, abs=1000)
    assert [pairing.status for pairing in await event.store.pairings(ended)] == ["played", "uncounted"]
    assert sum(points for _, points in await event.table()) == 2


@simulated
@verified
async def test_a_ban_an_erasure_and_an_operators_abort_stall_no_round(world):
    event = await Event().start(world, 6, format="swiss", rounds=1)
    router, deployment = world.operator.router, world.operator.deployment
    boards = await event.boards(1)
    erased = event.players[0]
    banned_board, aborted_board = [pairing for pairing in boards if erased not in pairing.entrants]
    banned = banned_board.entrants[1]
    await Sanctions(router, deployment).ban(banned)
    await Eraser(router, deployment, CHESS, Watchdog(), None).erase(erased)
    abort = Envelope("abort", "", "", "", actor_id=match_id_of(event.id, aborted_board.number), params=b"{}")
    await world.in_gateway(lambda gateway: gateway.dispatcher.send_command(abort))
    ended = await event.when(lambda now: now.status == "ended")
    losers = {each.entrants[side] for each in await event.store.pairings(ended) for side in each.forfeited}
    assert (ended.end_reason, ended.terms.name, losers) == ("finished", "Tournament", {banned, erased})
    assert (await event.store.numbered(event.id, [aborted_board.number]))[0].status == "void"
    last = (await event.store.standings(event.id))[-1].entrant
    assert (last.id, last.status) == (banned, "removed")


@simulated
@verified
async def test_a_correction_after_the_end_is_logged_and_announced_again(world):
    event = await Event().open(world, 3, format="swiss", rounds=1)
    router, deployment, (ann, bob, _) = world.operator.router, world.operator.deployment, event.players
    await register_receiver(router, deployment, "studio")
    await event.call("join", ann)
    assert await event.refusal("start", ann) == "too_few_entrants"
    await event.call("join", bob)
    assert await event.refusal("start", bob) == "organiser_only"
    await asyncio.sleep(1)
    await event.call("start", ann)
    (board,) = await event.boards(1)
    await event.resign(board)
    await event.when(lambda now: now.status == "ended")
    await asyncio.sleep(0.2)
    for _ in range(2):
        await event.call("correct", ann, 0, [1 if entrant == bob else 2 for entrant in board.entrants])
    await event.when(lambda now: now.revision == 2)
    await asyncio.sleep(0.2)
    waiting = (await ReceiverEvents(router, deployment, "studio").oldest(50)).values()
    bodies = [orjson.loads(await completed_body(Players(router, deployment.keys), each.body)) for each in waiting]
    finals = [body["data"] for body in bodies if body["type"] == "tournament.finished"]
    assert [(final["revision"], final["places"][0]["players"]) for final in finals] == [(1, [ann]), (2, [bob])]
    assert finals[0]["places"][0]["external_ids"] == [None]
    assert [action.action for action in await event.store.actions(event.id)] == ["create", "start", "correct"]
    assert [each.id for each in await event.store.listed("ended", "chess")] == [event.id]
    assert await event.refusal("join", event.players[2]) == "tournament_ended"


@simulated
@verified
async def test_parties_play_as_teams_each_member_with_their_own_deck(world):
    options = {"partners": True, "least": 4, "most": 4}
    event = await Event().open(world, 4, TABLES, game="table", options=options, format="knockout", best_of=3)
    assert await event.refusal("join", event.players[0]) == "wrong_party_size"
    accounts = Players(world.operator.router, world.operator.deployment.keys)
    for leader, member in (event.players[:2], event.players[2:]):
        first, second = await accounts.find(leader), await accounts.find(member)
        party = await world.in_gateway(lambda gateway, first=first: gateway.parties.create(first, 2, None))
        await world.in_gateway(lambda gateway, second=second, party=party: gateway.parties.join(second, party, None))
        await event.call("join", leader, {"deck": leader}, party)
    await event.call("start", event.players[0])
    for number in range(2):
        (board,) = await event.store.playing(await event.when(lambda now, number=number: now.pairings > number))
        await event.send(board, event.players[3], "win")
    await event.when(lambda now: now.status == "ended")
    state = orjson.loads(world.stored(match_id_of(event.id, 1), "state"))
    assert event.record(board).seats == [event.players[index] for index in (2, 0, 3, 1)]
    assert [seat["deck"] for seat in state["players"]] == [event.players[2], event.players[0], "plain", "plain"]
    assert await event.table() == [(2, 1), (0, 0)]


@simulated
@verified
async def test_teams_play_a_swiss_with_byes(world):
    options = {"partners": True, "least": 4, "most": 4}
    event = await Event().open(world, 6, TABLES, game="table", options=options, format="swiss", rounds=3)
    accounts = Players(world.operator.router, world.operator.deployment.keys)
    for leader, member in zip(event.players[::2], event.players[1::2], strict=True):
        first, second = await accounts.find(leader), await accounts.find(member)
        party = await world.in_gateway(lambda gateway, first=first: gateway.parties.create(first, 2, None))
        await world.in_gateway(lambda gateway, second=second, party=party: gateway.parties.join(second, party, None))
        await event.call("join", leader, {}, party)
    await event.call("start", event.players[0])
    for round_number in (1, 2, 3):
        (board,) = await event.boards(round_number)
        await event.send(board, min(board.entrants, key=event.players.index), "win")
    await event.when(lambda now: now.status == "ended")
    assert await event.table() == [(0, 3), (2, 2), (4, 1)]


@simulated
@verified
async def test_a_quick_draw_scores_nothing_in_an_arena_and_a_cancellation_is_notified(world):
    event = await Event().start(world, 2, format="arena", duration_s=60)
    (board,) = await event.boards(1)
    for player in event.players:
        await event.send(board, player, "offer_draw")
    await event.when(lambda now: now.pairings == 2)
    await event.call("cancel", event.players[0])
    await asyncio.sleep(0.2)
    inbox = inbox_of(world.operator.deployment.keys.player(event.players[1]))
    assert "cancelled" in [
        each.fields.get("reason") for each in await newest_notices(world.operator.router, inbox, 0, 9)
    ]
    assert await event.table() == [(0, 0), (1, 0)]


@simulated
@verified
async def test_a_card_challenger_forfeits_unless_they_seal_and_then_the_other_unless_they_accept(world):
    event = await Event().open(world, 4, Catalog([arena.game]), game="arena", format="swiss", rounds=1, no_show_s=2)
    own = {"clan": arena.game.factions[0], "deck_seal": "a" * 64, "seal": "b" * 64, "box": "AAAA"}
    assert await event.refusal("join", event.players[0], own) == "invalid_options"
    for player in event.players:
        await event.call("join", player)
    await event.call("start", event.players[0])
    sealed, unsealed = await event.boards(1)
    challenger, acceptor = sealed.entrants
    assert (event.record(sealed).seats, event.record(sealed).reserved_for) == ([challenger, None], acceptor)
    cards, opening = orjson.dumps({"clan": own["clan"], "deck": "", "plan": ""}), orjson.dumps(own)
    with pytest.raises(Refused, match="has not sealed"):
        await event.send(sealed, acceptor, "accept", cards)
    await event.send(sealed, challenger, "seal_opening", opening)
    with pytest.raises(Refused, match="sealed already"):
        await event.send(sealed, challenger, "seal_opening", opening)
    await event.when(lambda now: now.status == "ended")
    assert [event.record(board).forfeited for board in (sealed, unsealed)] == [(1,), (0,)]


@simulated
@verified
async def test_matches_keep_the_tournaments_version_until_it_is_withdrawn(world):
    catalog = Catalog([race_v1.game, race_v2.game])
    event = await Event().open(world, 2, catalog, game=race_v1.game.name, format="knockout", best_of=3)
    event.id = tournament_id_for(event.players[0], None)
    request = Request(name="Old", game=race_v1.game.name, format="knockout", best_of=3)
    await event.call("create", event.players[0], request, race_v1.game)
    for player in event.players:
        await event.call("join", player)
    await event.call("start", event.players[0])
    (first,) = await event.boards(1)
    await store_rollout(world.operator.router, world.operator.deployment.keys, request.game, 1, Rollout(0))
    await asyncio.sleep(1.5)
    await event.call("correct", event.players[0], 0, [1, 1])
    (second,) = await event.boards(1)
    assert [event.record(each).rules_version for each in (first, second)] == [1, 2]


@simulated
@verified
async def test_a_match_that_cannot_be_created_is_void(world, monkeypatch):
    event = await Event().open(world, 2, TABLES, game="table", table_size=2, format="swiss", rounds=1)
    for player in event.players:
        await event.call("join", player)
    monkeypatch.setattr(table_game.game, "on_start", lambda state, ctx: 1 / 0)
    await event.call("start", event.players[0])
    ended = await event.when(lambda now: now.status == "ended")
    assert [pairing.status for pairing in await event.store.pairings(ended)] == ["void"]


@simulated
@verified
async def test_a_scheduled_tournament_with_one_entrant_ends_and_says_why(world):
    starts_ms = int(world.now_ms) + 4000
    event = await Event().open(world, 2, format="arena", duration_s=60, starts_ms=starts_ms, invited=[])
    await event.call("join", event.players[0])
    assert await event.refusal("join", event.players[1]) == "not_invited"
    assert await event.refusal("start", event.players[0]) == "starts_by_itself"
    ended = await event.when(lambda now: now.status == "ended")
    assert (ended.end_reason, ended.end_detail) == ("too_few_entrants", "It needs at least 2 entrants, and has 1.")
    assert starts_ms <= ended.ended_ms < starts_ms + 1000


@simulated
@verified
async def test_whoever_is_removed_in_the_middle_of_a_series_forfeits_it_at_once(world):
    event = await Event().start(world, 2, format="knockout", best_of=3)
    (board,) = await event.boards(1)
    await event.call("remove", event.players[0], event.players[0])
    await event.resign(board)
    ended = await event.when(lambda now: now.status == "ended")
    _, walkover = await event.store.pairings(ended)
    assert (await event.table(), settled(walkover, event.record(walkover))) == ([(1, 1), (0, 0)], walkover)


@simulated
@verified
async def test_a_result_that_a_failing_worker_dropped_is_read_from_its_match(world, monkeypatch):
    event = await Event().start(world, 2, format="swiss", rounds=1)
    (board,) = await event.boards(1)
    await event.when(lambda now: now.checked)
    monkeypatch.setattr(tournament_actor, "_UNREADABLE_RETRY_MS", 500)
    with monkeypatch.context() as broken:
        broken.setattr(schedule.Schedule, "take_result", None)
        await event.resign(board)
        await until(lambda: any(line["event"] == "a tournament cannot be run" for line in world.logs), "the failure")
    await event.when(lambda now: now.status == "ended")
    assert await event.table() == [(0, 1), (1, 0)]


@simulated
@verified
async def test_a_large_field_is_loaded_in_pages_after_a_fail_over(world, monkeypatch):
    monkeypatch.setattr(tournament_actor, "PAGE", 3)
    event = await Event().start(world, 10, format="knockout")
    for round_number in range(1, 5):
        for pairing in await event.boards(round_number):
            await event.resign(pairing)
        if round_number == 1:
            world.stop(world.fleet.workers)
            world.redis.roll_back(1)
            world.redis.restart(0.2, is_silent=False)
            await asyncio.sleep(0.5)
            await world.start(workers=1)
    await event.when(lambda now: now.status == "ended")
    assert (await event.table())[:2] == [(0, 4), (1, 3)]
