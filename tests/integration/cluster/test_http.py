"""Playing and reading matches over HTTP."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.processes import wait_for
from tests.support.wire import Caller, play, problem, start_chess
from turnkeep import limits

UNKNOWN_ID = "a" * 16


def test_two_players_on_two_gateways_play_to_mate(cluster):
    white, black, match = start_chess(*cluster.urls, clock={"initial_s": 300, "increment_s": 2})
    final = play(white, black, match, "f3 e5 g4 Qh4")
    assert final == Caller(cluster.urls[0]).match(match)
    assert (final["status"], final["places"], final["seq"], final["view"]["reason"]) == (
        "ended",
        [2, 1],
        8,
        "checkmate",
    )
    assert final["seats"] == [
        {"id": white.id, "name": "White", "guest": True},
        {"id": black.id, "name": "Black", "guest": True},
    ]
    pgn = white.get(f"/v1/matches/{match}/pgn")
    assert pgn.headers["content-type"].startswith("application/x-chess-pgn")
    assert "1. f3 e5 2. g4 Qh4# 0-1" in pgn.text


def test_both_players_ready_at_the_same_instant(cluster):
    white, black = (Caller(url, "Player") for url in cluster.urls)
    with ThreadPoolExecutor(2) as pool:
        for _ in range(20):
            match = white.create()
            black.send(match, "join")
            list(pool.map(lambda player, match=match: player.send(match, "ready"), (white, black)))
            assert white.match(match)["view"]["phase"] == "playing"


def test_a_match_can_be_read_as_it_was(cluster):
    white, black, match = start_chess(*cluster.urls, variant="chess960", clock={"initial_s": 60})
    seen = [(black if ply % 2 else white).send(match, "move", {"move": m}) for ply, m in enumerate(["a3", "a6", "h3"])]
    assert [white.match(match, at=state["seq"]) for state in seen] == seen
    assert white.match(match, at=1)["seats"][1] is None
    assert problem(white.get(f"/v1/matches/{match}?at=8")) == (404, "unknown_seq")


def test_history_keeps_secrets_too(cluster):
    ann, bob = Caller(cluster.urls[0], "Ann"), Caller(cluster.urls[1], "Bob")
    match = ann.create("trial", seats=2)
    bob.send(match, "join")
    seq = ann.send(match, "hide", {"text": "swordfish"})["seq"]
    assert "swordfish" not in bob.attempt(match, "misbehave", {"text": "raise"}).text
    ann.send(match, "roll")
    assert ann.match(match, at=seq)["view"]["secret"] == "swordfish"
    for other in (bob, Caller(cluster.urls[0])):
        assert "swordfish" not in str([other.match(match), other.match(match, at=seq)])
    assert "rules failed" in cluster.owner_of(match).log
    assert "swordfish" not in cluster.owner_of(match).log


async def test_a_resent_command_applies_once_on_any_gateway_and_either_transport(cluster):
    player = Caller(cluster.urls[0], "Ann")
    match = player.create("trial")
    player.send(match, "note", {"text": "once"}, key="ключ-1")
    player.url = cluster.urls[1]
    async with player.socket() as socket:
        ack = await socket.ask(op="command", id="ключ-1", match=match, name="note", params={"text": "once"})
    assert (ack["op"], ack["seq"]) == ("ack", 2)
    assert player.send(match, "note", {"text": "once"}, key="ключ-1")["view"]["notes"] == ["once"]
    assert problem(player.attempt(match, "note", {"text": "twice"}, key="ключ-1")) == (409, "id_reused")
    assert problem(player.attempt(match, "note", {"text": "late"}, if_seq=1)) == (409, "stale_seq")


def test_creating_a_match_honours_an_idempotency_key(cluster):
    ann, bob = Caller(cluster.urls[0], "Ann"), Caller(cluster.urls[0], "Bob")

    def create(player, game):
        return player.post("/v1/matches", json={"game": game}, headers={"Idempotency-Key": "k"})

    first, again = create(ann, "chess"), create(ann, "chess")
    assert (again.status_code, again.json()) == (201, first.json())
    assert create(bob, "chess").json()["id"] != first.json()["id"]
    assert problem(create(ann, "tictactoe")) == (409, "id_reused")


def test_lists_follow_the_matches(cluster):
    ann, bob = Caller(cluster.urls[0], "Ann"), Caller(cluster.urls[1], "Bob")
    board = "/v1/games/tictactoe/challenges"
    made = []
    for _ in range(3):
        made.insert(0, ann.create("tictactoe"))
        wait_for(lambda: bob.listed(board, limit=len(made)) == made, "the open board")
    bob.send(made[0], "join")
    ann.send(made[1], "abort")
    wait_for(lambda: bob.listed(board, limit=1) == made[2:], "the board to shrink")
    wait_for(lambda: ann.listed(f"/v1/players/{bob.id}/matches") == made[:1], "Bob's list")
    assert bob.listed(f"/v1/players/{ann.id}/matches", offset=1, limit=1) == made[1:2]


def test_a_game_describes_itself(cluster):
    visitor = Caller(cluster.urls[0])
    commands = visitor.get("/v1/games/chess").json()["commands"]
    assert (commands["ready"]["writes"], commands["move"]["writes"]) == (["player.ready"], [])
    assert commands["move"]["params"]["properties"].keys() == {"from", "to", "promotion", "move"}
    assert "king-capture" in visitor.get("/v1/games/chess/rules").json()["variants"]
    assert "/v1/matches/{id}/pgn" in visitor.get("/openapi.json").json()["paths"]
    assert visitor.get("/docs").is_success
    assert 'turnkeep_gateway_commands_total{outcome="accepted"}' in cluster.gateways[0].metrics()


def without_deadline(match):
    """A slow machine has outages, and their credit moves it."""
    return match | {"view": match["view"] | {"expires_ms": None}}


@pytest.fixture(scope="module")
def running_game(cluster):
    return start_chess(*cluster.urls)


@pytest.mark.parametrize(
    ("request_line", "body", "expected"),
    [
        ("POST /v1/matches/M/commands/move", b'{"move":', (422, "invalid_json")),
        ("POST /v1/matches/M/commands/move", b"[]", (422, "invalid_json")),
        ("POST /v1/matches/M/commands/move", b'{"move":"\xff"}', (422, "invalid_json")),
        ("POST /v1/matches/M/commands/move", b'{"a":' * 40 + b"1" + b"}" * 40, (422, "invalid_json")),
        ("POST /v1/matches/M/commands/move", b" " * limits.MESSAGE_BYTES + b"{}", (413, "too_large")),
        ("POST /v1/matches/M/commands/move", b'{"from":["e2"],"to":4}', (422, "invalid_params")),
        ("POST /v1/matches/M/commands/move", b'{"move":1e400}', (422, "invalid_json")),
        ("POST /v1/matches/M/commands/move", b'{"move":"--"}', (409, "illegal_move")),
        ("POST /v1/matches/M/commands/move?if_seq=x", b'{"move":"e4"}', (422, "invalid_request")),
        ("POST /v1/matches/M/commands/resign", b'{"seat":1}', (422, "invalid_params")),
        ("POST /v1/matches/M/commands/fly%00", b"", (404, "unknown_command")),
        (f"POST /v1/matches/{UNKNOWN_ID}/commands/ready", b"", (404, "unknown_match")),
        ("POST /v1/matches/%7Bp0%7D/commands/ready", b"", (404, "unknown_match")),
        ("POST /v1/matches", b'{"game":"go"}', (404, "unknown_game")),
        ("POST /v1/matches", b'{"game":"chess","options":[]}', (422, "invalid_request")),
        ("POST /v1/matches", b'{"game":"chess","options":{"fen":"8/8/8/8/8/8/8/8 w"}}', (422, "invalid_options")),
        ("POST /v1/matches", b'{"game":"chess","options":{"opponent":"aaaaaaaaaaaaaaaa"}}', (404, "unknown_player")),
        ("GET /v1/matches/M?at=-1", b"", (422, "invalid_request")),
        ("GET /v1/matches/M%0A", b"", (404, "unknown_match")),
        ("GET /v1/games/%FF/challenges", b"", (404, "unknown_game")),
        ("GET /v1/games/chess/challenges?limit=0", b"", (422, "invalid_request")),
        ("GET /v1/games/chess/challenges?limit=51", b"", (422, "invalid_request")),
        (f"GET /v1/games/chess/challenges?offset={10**30}", b"", (422, "invalid_request")),
        (f"GET /v1/players/{UNKNOWN_ID}/matches", b"", (404, "unknown_player")),
        ("GET /v2", b"", (404, "not_found")),
        ("PUT /v1/matches", b"", (405, "method_not_allowed")),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input_gets_its_refusal_code_and_changes_nothing(running_game, request_line, body, expected):
    white, _, match = running_game
    before = without_deadline(white.match(match))
    method, path = request_line.replace("/M", f"/{match}").split()
    assert problem(white.http.request(method, path, content=body)) == expected
    assert without_deadline(white.match(match)) == before


def test_only_a_seats_own_player_can_use_it(cluster, running_game):
    _, black, match = running_game
    unseated, anonymous = Caller(cluster.urls[0], "Eve"), Caller(cluster.urls[0])
    assert problem(unseated.attempt(match, "resign")) == (403, "not_seated")
    assert problem(anonymous.attempt(match, "resign")) == (401, "unauthenticated")
    assert problem(anonymous.get(f"/v1/matches/{match}", headers={"Authorization": "x"})) == (401, "invalid_token")
    assert problem(black.attempt(match, "move", {"move": "e4"})) == (409, "not_your_turn")


def test_a_refused_creation_leaves_no_key_behind(cluster):
    player = Caller(cluster.urls[0], "Ann")
    before = set(cluster.redis.scan_iter(f"{cluster.keys.prefix}:*:ma*:*"))
    assert player.post("/v1/matches", json={"game": "chess", "options": {"fen": "x"}}).status_code == 422
    assert set(cluster.redis.scan_iter(f"{cluster.keys.prefix}:*:ma*:*")) == before


def test_a_body_is_read_as_json_whatever_its_content_type(cluster):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    response = Caller(cluster.urls[0]).post("/v1/players", content=b'\xef\xbb\xbf{"name":"A"}\r\n', headers=headers)
    assert response.status_code == 201


def test_a_request_that_outlasts_its_gateway_can_be_sent_again(deployment):
    (url,), (gateway,) = deployment.start().urls, deployment.gateways
    ann = Caller(url, "Ann")
    match = ann.create()
    deployment.workers[0].kill()
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(ann.attempt, match, "abort")
        wait_for(lambda: deployment.redis.xlen(deployment.key("mailbox", match)), "the command")
        assert gateway.stop() == 0
    assert problem(answer.result()) == (503, "unavailable")
    assert "Traceback" not in gateway.log
