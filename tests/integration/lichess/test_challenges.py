"""Lichess challenges and seeks."""

import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.integration.lichess.accounts import BLITZ, CLOSED, Account, error, play, refused, start
from tests.support.processes import PATIENCE_S, wait_for
from tests.support.wire import Caller


def test_a_challenge_by_name_reaches_both_sides_and_becomes_the_game(cluster):
    ann, bot = Account(cluster.urls[0], "Ann"), Account(cluster.urls[1], "Robot", bot=True, registered=True)
    anns, bots = ann.events(), bot.events()
    wait_for(lambda: all(user["online"] for user in ann.client.users.get_realtime_statuses(ann.id, bot.name)), "both")
    created = ann.challenges.create(bot.name.upper(), True, 60, 1, color="black")
    assert created["destUser"] == {"id": bot.name.lower(), "name": bot.name, "title": "BOT", "rating": 1000}
    assert created["challenger"]["name"] == f"Ann-{ann.id}"
    assert (created["speed"], created["perf"]["name"], created["color"], created["rated"]) == (
        "bullet",
        "Bullet",
        "black",
        True,
    )
    assert created["timeControl"] == {"type": "clock", "limit": 60, "increment": 1, "show": "1+1"}
    assert anns.next("challenge")["challenge"] == created
    assert bots.next("challenge")["challenge"] == created | {
        "direction": "in",
        "url": f"{cluster.urls[1]}/m/{created['id']}",
    }
    assert ann.challenges.get_mine() == {"in": [], "out": [created]}
    (notice,) = bot.ours.get("/v1/notices").json()["items"]
    assert refused(ann.challenges.accept, created["id"])[0] == 404

    for _ in range(2):
        bot.client.bots.accept_challenge(created["id"])
    # Read once it is in the past, since a present deadline includes the credit for any outage.
    assert ann.ours.match(created["id"], at=1)["view"]["expires_ms"] - notice["at_ms"] == 20_000
    started = bots.next("gameStart")["game"]
    assert (started["id"], started["color"], started["isMyTurn"], started["secondsLeft"]) == (
        created["id"],
        "white",
        True,
        60,
    )
    assert anns.next("gameStart")["game"]["opponent"]["username"] == bot.name
    assert bot.client.games.get_ongoing() == [{key: started[key] for key in started.keys() - {"status", "compat"}}]

    replayed = bot.at(cluster.urls[0]).bots.stream_incoming_events()
    assert next(replayed)["game"]["id"] == created["id"]
    assert bots.next() == CLOSED
    ann.board.abort_game(created["id"])
    assert anns.next("gameFinish")["game"]["status"] == {"id": 25, "name": "aborted"}


def test_a_challenge_can_be_declined_or_cancelled(cluster):
    ann, bob = Account(cluster.urls[0]), Account(cluster.urls[1])
    first, anns, bobs = ann.challenge(bob), ann.events(), bob.events()
    assert anns.next("challenge")["challenge"]["id"] == bobs.next("challenge")["challenge"]["id"] == first
    bob.challenges.decline(first, "tooFast")
    declined = anns.next("challengeDeclined")["challenge"]
    assert (declined["declineReasonKey"], declined["declineReason"]) == (
        "toofast",
        "This time control is too fast for me.",
    )
    bobs.next("challengeDeclined")

    second = ann.challenge(bob)
    bobs.next("challenge")
    ann.challenges.cancel(second)
    assert bobs.next("challengeCanceled")["challenge"]["id"] == second
    assert [anns.next()["type"] for _ in range(2)] == ["challenge", "challengeCanceled"]
    assert [refused(bob.challenges.accept, game)[0] for game in (first, second, "nonsense")] == [404] * 3


def test_a_challenge_that_expires_is_cancelled(cluster):
    bob = Account(cluster.urls[0])
    events, game = bob.events(), Account(cluster.urls[0]).ours.create(clock=BLITZ, opponent=bob.id, lobby_s=2)
    events.next("challenge")
    assert events.next("challengeCanceled")["challenge"]["id"] == game


def test_a_bot_accepts_an_ordinary_challenge_and_is_ready(cluster):
    person, bot = Caller(cluster.urls[0], "Zoë / ?"), Account(cluster.urls[1], bot=True)
    events, game = bot.events(), person.create(clock=BLITZ, opponent=bot.id, color="white", private=True)
    name = events.next("challenge")["challenge"]["challenger"]["name"]
    assert bot.client.users.get_public_data(name)["username"] == name == f"Zo-{person.id}"
    for _ in range(2):
        bot.challenges.accept(game)
    assert bot.client.games.get_ongoing() == []
    assert person.send(game, "ready")["view"]["phase"] == "playing"
    events.next("gameStart")
    stream = bot.stream(game)
    person.send(game, "move", {"move": "Nf3"})
    assert stream.next("gameState")["moves"] == "g1f3"


def test_a_person_joins_or_declines_a_bots_challenge(cluster):
    person, bot = Caller(cluster.urls[0], "Person"), Account(cluster.urls[1], bot=True)
    first, events = bot.challenge(person), bot.events()
    events.next("challenge")
    person.send(first, "decline", {"reason": "Dinner is ready."})
    declined = events.next("challengeDeclined")["challenge"]
    assert (declined["declineReasonKey"], declined["declineReason"]) == ("generic", "Dinner is ready.")
    assert person.send(bot.challenge(person), "join")["view"]["phase"] == "playing"
    assert [events.next()["type"] for _ in range(2)] == ["challenge", "gameStart"]


def test_a_bot_is_never_given_an_unsupported_game(cluster):
    person, bot = Caller(cluster.urls[0], "Person"), Account(cluster.urls[1], bot=True)
    unplayable = [
        {},
        {"clock": {"days": 1}},
        {"clock": {"initial_s": 21_600}},
        {"clock": BLITZ, "variant": "king-capture"},
    ]
    offered = [person.create(opponent=bot.id, **options) for options in unplayable]
    assert {refused(bot.challenges.accept, game)[0] for game in offered} == {404}
    running = person.create(lobby=False)
    bot.ours.send(running, "join")
    person.create("tictactoe", opponent=bot.id)
    events = bot.events()
    wait_for(lambda: all(person.match(game)["status"] == "ended" for game in offered), "the bot to decline")
    playable = person.create(opponent=bot.id, clock=BLITZ)
    assert events.next("challenge")["challenge"]["id"] == playable
    assert bot.client.games.get_ongoing() == []
    assert error(bot.ours.get(f"/api/bot/game/stream/{running}"))[0] == 404


def test_seeks_are_paired_and_play_starts_at_once(cluster):
    ann, bob = Account(cluster.urls[0]), Account(cluster.urls[1])
    with ThreadPoolExecutor() as threads:
        seeks = [threads.submit(account.board.seek, 7, 3, rating_range=(900, 1100)) for account in (ann, bob)]
        for seek in seeks:
            seek.result(PATIENCE_S)
    games = [account.events().next("gameStart")["game"] for account in (ann, bob)]
    assert (games[0]["id"], {game["color"] for game in games}) == (games[1]["id"], {"white", "black"})
    assert games[0]["source"] == "lobby"
    assert ann.stream(games[0]["id"]).full["clock"] == {"initial": 420_000, "increment": 3000}


def test_disconnecting_cancels_a_seek(cluster):
    ann = Account(cluster.urls[0])
    with ann.ours.http.stream("POST", "/api/board/seek", data={"time": "0.25", "increment": "11"}) as response:
        lines = response.iter_lines()
        assert next(lines) == ""
        (key,) = cluster.redis.keys(cluster.keys.player(ann.id).key("ticket:*"))
    ticket = ann.ours.get(f"/v1/tickets/{key.rpartition(':')[2]}", params={"wait_ms": 10_000}).json()
    assert ticket["status"] == "cancelled"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "real-time"),
        (b"days=2&clock.limit=60", "real-time"),
        (b"clock.limit=10800&clock.increment=300", "real-time"),
        (b"clock.limit=0&clock.increment=0", "needs a limit"),
        (b"clock.limit=soon", "clock.limit"),
        (b"clock.limit=60&variant=atomic", "variant"),
        (b"clock.limit=60&fen=8/8/8/8/8/8/8/8+w+-+-+0+1", "impossible"),
        (b"clock.limit=60&rated=true&fen=k7/8/8/8/8/8/8/KQ6+w+-+-+0+1", "cannot be rated"),
        (b"clock.limit=60&rules=noAbort", "rules"),
        (b'{"clock.limit": 60', "JSON"),
        (b"\xff\xfe", "neither"),
        (b"x" * 70_000, "at most"),
    ],
    ids=range(12),
)
def test_a_bad_challenge_is_refused_with_its_reason(cluster, body, cause):
    ann, bob = Caller(cluster.urls[0], "Ann"), Caller(cluster.urls[0], "Bob")
    status, text = error(ann.post(f"/api/challenge/{bob.id}", content=body))
    assert (status, cause in text) == (400, True), text


def test_a_rematch_is_a_challenge_with_the_colours_swapped_and_the_same_position(cluster):
    white, black, game = start(cluster, variant="chess960")
    play(white, black, game, "a2a3 a7a6")
    white.board.resign_game(game)
    events = black.events()
    white.ours.post(f"/v1/matches/{game}/rematch").raise_for_status()
    offered = events.next("challenge")["challenge"]
    assert (offered["color"], offered["initialFen"]) == ("black", white.ours.match(game)["view"]["initial_fen"])


ANSWERS = {
    "accepted": lambda ann, bob, game: bob.challenges.accept(game),
    "declined": lambda ann, bob, game: bob.challenges.decline(game),
    "canceled": lambda ann, bob, game: ann.challenges.cancel(game),
}


@contextlib.contextmanager
def streamed_challenge(challenger, challenged):
    terms = {"clock.limit": "60", "clock.increment": "0", "keepAliveStream": "true"}
    with challenger.ours.http.stream("POST", f"/api/challenge/{challenged.id}", data=terms) as response:
        assert response.headers["content-type"] == "application/x-ndjson"
        lines = (json.loads(line) for line in response.iter_lines() if line)
        yield next(lines), lines


def show(account, game):
    return account.ours.get(f"/api/challenge/{game}/show").json()


@pytest.mark.parametrize("status", ANSWERS)
def test_a_streamed_challenge_reports_its_answer_and_can_be_shown_afterwards(cluster, status):
    ann, bob = Account(cluster.urls[0]), Account(cluster.urls[1])
    with streamed_challenge(ann, bob) as (created, lines):
        game = created["id"]
        assert (show(ann, game), created["color"], created["url"]) == (created, "random", f"{cluster.urls[0]}/m/{game}")
        assert ann.ours.get(created["url"]).is_success
        assert ann.ours.match(game)["view"]["expires_ms"] > (time.time() + 3000) * 1000
        ANSWERS[status](ann, bob, game)
        assert list(lines) == [{"done": status}]
    assert (show(bob, game)["status"], show(bob, game)["direction"]) == (status, "in")
    assert (ann.ours.match(game)["status"] == "running") == (status == "accepted")


def test_disconnecting_cancels_a_streamed_challenge(cluster):
    ann, bob = Account(cluster.urls[0]), Account(cluster.urls[1])
    with streamed_challenge(ann, bob) as (created, _):
        pass
    wait_for(lambda: show(bob, created["id"])["status"] == "canceled", "the challenge to end")


def test_only_a_challenge_that_one_may_read_is_shown(cluster):
    ann, bob, eve = (Account(cluster.urls[0]) for _ in range(3))
    for game in (ann.ours.create(clock=BLITZ, opponent=bob.id, private=True), ann.ours.create(clock=BLITZ), "nothing"):
        assert error(eve.ours.get(f"/api/challenge/{game}/show"))[0] == 404
