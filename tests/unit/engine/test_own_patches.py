"""A game's own patch: when it is used, and how the test kit checks it."""

import random
from dataclasses import dataclass, field
from typing import Annotated

import pytest

from tests.support.bench import ANN, BOB, Bench, ChessBench
from turnkeep.engine import attempts
from turnkeep.game import DefinitionError, Game, Secret
from turnkeep.testing import check_game


@dataclass
class Auction:
    reserve: Annotated[int, Secret] = 777
    price: int = 0
    bids: list[int] = field(default_factory=list)


def right(state):
    return {"/price": state.price, "/bids/-": state.price}


def auction(changes=right, on_bid=lambda state, ctx: None):
    game = Game("auction", state=Auction, seats=2)
    game.timer("close")(lambda state, ctx: ctx.abort())
    game.start(lambda state, ctx: ctx.set_timer("close", 10**9))
    game.view(lambda state, table: {"price": state.price, "bids": state.bids, "ends_ms": table.deadline_ms("close")})
    game.legal(lambda state, table, seat: [("bid", {})])
    game.patch("bid", when=lambda state, table: state.price != 4)(lambda state, table: changes(state))

    @game.command()
    def bid(state, ctx):
        state.price += 1
        state.bids.append(state.price)
        on_bid(state, ctx)
        if state.price == 8:
            ctx.finish([1, 2])

    return game


def started(game, commit_lag_ms=0):
    bench = Bench(game)
    bench.commit_lag_ms = commit_lag_ms
    bench.send(BOB, "join")
    return bench


@pytest.fixture
def rendered(monkeypatch):
    """Each `seq` whose views were rendered."""
    seqs, render = [], attempts.render
    monkeypatch.setattr(attempts, "render", lambda game, new: seqs.append(new.record.seq) or render(game, new))
    return seqs


def test_the_view_is_diffed_only_around_a_failed_condition_and_at_the_end(rendered):
    bench = started(auction())
    for _ in range(8):
        bench.send(ANN, "bid")
    assert [seq - 2 for seq in rendered] == [0, 4, 5, 8]


def test_a_deadline_that_the_server_moves_reaches_clients():
    bench = started(auction(), commit_lag_ms=7)
    ends_ms = bench.view["ends_ms"]
    bench.wait(100)
    bench.send(ANN, "bid")
    assert {"op": "replace", "path": "/view/ends_ms", "value": ends_ms + 7} in bench.frames[-1][""]["patch"]
    bench.outage(5000)
    bench.send(ANN, "bid")
    assert {"op": "replace", "path": "/view/ends_ms", "value": ends_ms + 5007} in bench.frames[-1][""]["patch"]


def test_a_private_event_beside_a_patch_reaches_only_its_seat():
    bench = started(auction(on_bid=lambda state, ctx: ctx.emit("hint", only_to=1)))
    bench.send(ANN, "bid")
    assert {audience: "events" in frame for audience, frame in bench.frames[-1].items()} == {"": False, BOB: True}


@pytest.mark.parametrize(
    "game",
    [
        auction(lambda state: None),
        auction(lambda state: {"/price": object()}),
        auction(on_bid=lambda state, ctx: setattr(state, "reserve", "high")),
    ],
)
def test_a_failure_in_any_step_leaves_the_match_as_it_was(game):
    assert started(game).refusal(ANN, "bid") == "rules_failed"


def test_the_kit_passes_a_right_patch():
    assert check_game(auction(), games=3).ended == 3


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (lambda state: {"/price": state.price}, "leave out a change"),
        (lambda state: right(state) | {"/reserve": state.reserve}, "names /view/reserve"),
        (lambda state: right(state) | {"/price": state.reserve}, "a value at /view/price"),
        (lambda state: {"/bids/-": state.reserve, "/bids": state.bids, "/price": state.price}, "at /view/bids/-"),
    ],
)
def test_the_kit_fails_a_wrong_patch(changes, cause):
    with pytest.raises(AssertionError, match=f"(?s)fails the check 'patches'.*{cause}"):
        check_game(auction(changes), games=3)


def test_a_patch_needs_its_command_and_a_game_with_one_view():
    unknown, private = auction(), auction()
    unknown.patch("bdi")(lambda state, table: {})
    private.private_view(lambda state, table, seat: {})
    for game, cause in (unknown, "no such command"), (private, "private or team view"):
        with pytest.raises(DefinitionError, match=cause):
            game.check_complete()


@pytest.mark.parametrize("clock", [None, {"initial_s": 600}, {"initial_s": 600, "increment_s": 2}, {"days": 1}])
def test_chess_frames_give_the_view_through_offers_absences_and_repetitions(clock, rendered):
    """The bench compares the patched document with a fresh view after every change."""
    chance, bench = random.Random(str(clock)), ChessBench("Nf3 Nf6 Ng1 Ng8 " * 2 + "Nf3", clock=clock)
    others = ["offer_draw", "decline_draw", "offer_takeback", "accept_takeback", "decline_takeback"]
    while bench.record.seq < 150 and not bench.record.ended:
        bench.commit_lag_ms = chance.choice([0, 3])
        bench.wait(chance.choice([0, 200]))
        player, draw = chance.choice([ANN, BOB]), chance.random()
        if draw < 0.15:
            bench.refusal(player, chance.choice(others))
        elif draw < 0.2:
            bench.set_presence(player, chance.choice(["away", "back"]))
        elif draw < 0.23:
            bench.outage(2000)
        else:
            bench.play(chance.choice([*bench.match.match_state.state.position.board.legal_moves]).uci())
    assert 10 < len(rendered) < bench.record.seq - 10
    bench.assert_replays()
