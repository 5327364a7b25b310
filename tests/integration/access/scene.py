"""A player's things, each made when it is first needed, and a well-formed request about them for any route."""

import re
import secrets
import time
from functools import cached_property

from tests.support.processes import SERVER_KEY
from tests.support.wire import Caller, studio_at

OPERATOR_TOKEN = "an operator token for tests"
DATA_GAME = "shop"
PASSWORD = "a long enough password"

_CLOCK = {"initial_s": 1800, "increment_s": 0}
_SWISS = {"name": "Cup", "game": "chess", "format": "swiss", "rounds": 1}
_SERIES = {"tournament": _SWISS, "first_ms": 4 * 10**12, "every_s": 3600}
_CONSTANTS = {"ladder": "chess", "format": "pgn", "document": "settings", "count": "5", "perf": "blitz"}
_CONSTANTS |= {"typed": "e2e4", "is_yes": "yes", "code": "wK", "_rest": ""}
# By the segment before the parameter, as the name of a property or as a value.
_THINGS = {"parties": "party", "tickets": "ticket", "sessions": "session", "session-keys": "key_id"}
_THINGS |= {"party": "party", "reports": "report", "lines": "line", "challenge": "challenge"}
_THINGS |= dict.fromkeys(("matches", "chats", "game", "stream", "export", "m", "unapplied-results"), "match")
_THINGS |= dict.fromkeys(("players", "p", "user"), "owner_id") | {"blocks": "friend_id"}
_THINGS |= {"tournaments": "tournament", "t": "tournament", "standings": "owner_id", "series": "series"}
_VALUES = {"commands": "resign", "cluster": "resume", "match": "abort", "player": "unban"}
_VALUES |= dict.fromkeys(("identities", "identity-providers", "sign-in", "push"), "none")


def made(response):
    assert response.is_success, response.text
    return response.json()


class Scene:
    def __init__(self, url):
        self.url = url

    @cached_property
    def owner(self):
        return self.new_player()

    @cached_property
    def friend(self):
        return self.new_player()

    @cached_property
    def stranger(self):
        return self.new_player()

    @cached_property
    def banned(self):
        player = self.new_player()
        made(studio_at(self.url).post(f"/v1/server/players/{player.id}/ban", json={}))
        return player

    @cached_property
    def key(self):
        key = made(self.owner.post("/v1/session-keys", json={}))
        Caller(self.url, token=key["token"]).create("tictactoe")
        return key

    @cached_property
    def match(self):
        match = self.owner.create(color="white", private=True, clock=_CLOCK)
        self.friend.send(match, "join")
        self.owner.send(match, "ready")
        self.friend.send(match, "ready")
        return match

    @cached_property
    def queried_match(self):
        """Chess has no queries."""
        match = self.owner.create("tictactoe")
        self.friend.send(match, "join")
        return match

    @cached_property
    def studio_match(self):
        players = [self.owner.id, self.friend.id, self.new_player().id]
        body = {"game": "quiz", "players": players, "setup": {"number": 1}}
        return made(studio_at(self.url).post("/v1/server/matches", json=body))["id"]

    @cached_property
    def challenge(self):
        return self.owner.create(opponent=self.friend.id, private=True, clock=_CLOCK)

    @cached_property
    def party(self):
        party = made(self.owner.post("/v1/parties", json={}))["id"]
        made(self.friend.post(f"/v1/parties/{party}/join"))
        return party

    @cached_property
    def tournament(self):
        terms = _SWISS | {"invited": [self.owner.id, self.friend.id, self.stranger.id]}
        tournament = made(self.owner.post("/v1/tournaments", json=terms))["id"]
        for player in self.owner, self.friend:
            made(player.post(f"/v1/tournaments/{tournament}/join"))
        return tournament

    @cached_property
    def series(self):
        return made(studio_at(self.url).http.put(f"/v1/server/series/{secrets.token_hex(6)}", json=_SERIES))["name"]

    @cached_property
    def ticket(self):
        # Terms of its own, so that nobody is paired with it.
        options = {"clock": {"initial_s": 600 + secrets.randbelow(3000), "increment_s": 7}}
        return made(self.owner.post("/v1/tickets", json={"game": "chess", "options": options}))["id"]

    @cached_property
    def line(self):
        return made(self.friend.post(f"/v1/matches/{self.match}/chat", json={"text": "Hello"}))["id"]

    @cached_property
    def report(self):
        return made(self.owner.post("/v1/reports", json={"player": self.friend.id}))["id"]

    session = property(lambda self: self.owner.listed("/v1/sessions")[0])
    key_id = property(lambda self: self.key["id"])
    owner_id = property(lambda self: self.owner.id)
    friend_id = property(lambda self: self.friend.id)

    def new_player(self):
        return Caller(self.url, f"Player {secrets.token_hex(6)}")

    def token_of(self, caller):
        match caller:
            case "Nobody":
                return None
            case "Session key":
                return self.key["token"]
            case "Server key":
                return SERVER_KEY
            case "Operator":
                return OPERATOR_TOKEN
        return getattr(self, caller.lower()).token

    def parameters(self, path):
        if path == "/v1/matches/{id}/queries/{name}":
            return {"id": self.queried_match, "name": "legal"}
        if path == "/v1/server/matches/{id}/commands/{name}":
            return {"id": self.studio_match, "name": "hurry"}
        values = {}
        for before, name in re.findall(r"([^/]*)/(?=\{(\w+)\})", path):
            if name in _CONSTANTS:
                values[name] = _CONSTANTS[name]
            elif name == "game":
                values[name] = DATA_GAME if before == "data" else "chess"
            elif path == "/api/challenge/{name}":
                values[name] = self.friend.id
            else:
                values[name] = _VALUES.get(before) or getattr(self, _THINGS[before])
        return values

    def query(self, path):
        if path.startswith("/ops/match") and "{id}" not in path:
            return {"id": self.match}
        if path in ("/ops/void", "/ops/player/{action}"):
            return {"id": self.owner.id}
        if path == "/ops/players":
            return {"q": self.owner.id}
        if path == "/ops/rollout":
            return {"game": "tictactoe", "version": 1, "percent": 100}
        if path == "/m/{id}":
            return {"game": "chess"}
        return {"ids": self.owner.id} if path == "/api/users/status" else {}

    def body(self, path):
        unique = secrets.token_hex(6)
        bodies = {
            "/v1/players": lambda: {"name": "Newcomer"},
            "/v1/sessions": lambda: {"name": unique, "password": PASSWORD},
            "/v1/matches": lambda: {"game": "chess"},
            "/tournaments": lambda: _SWISS,
            "/series/{name}": lambda: _SERIES,
            "/server/tournaments/{id}/join": lambda: {"player": self.stranger.id},
            "/tournaments/{id}/invite": lambda: {"players": [self.stranger.id]},
            "/tournaments/{id}/remove": lambda: {"entrant": self.friend.id},
            "/correct": lambda: {"number": 0, "places": None},
            "/v1/tickets": lambda: {"game": "tictactoe"},
            "/notifications/push": lambda: {"endpoint": "", "keys": {"p256dh": "", "auth": ""}},
            "/v1/reports": lambda: {"player": self.friend.id},
            "/server/players": lambda: {"external_id": unique, "name": "Linked"},
            "/server/matches": lambda: {"game": "tictactoe", "players": [self.owner.id, self.friend.id]},
            ("/email", "/password-resets"): lambda: {"address": f"{unique}@example.com"},
            ("/email-confirmations", "/check"): lambda: {"token": "none"},
            "/complete": lambda: {"token": "none", "password": PASSWORD},
            "/seasons": lambda: {"season": 1},
            "/schedule": lambda: {"ends_ms": int(time.time() + 86_400) * 1000},
            "/external-id": lambda: {"external_id": unique},
            "/password": lambda: {"password": PASSWORD, "name": f"Player {unique}"},
            ("/oidc", "/identities"): lambda: {"id_token": "none"},
            "/authorizations": lambda: {"redirect_uri": self.url},
            "/id-tokens": lambda: {"redirect_uri": self.url, "code": "none", "code_verifier": "v" * 43},
            "/chat": lambda: {"text": "Hello"},
            "/invite": lambda: {"player": self.stranger.id},
            ("/remove", "/promote"): lambda: {"player": self.friend.id},
            "/options/{game}": lambda: {"options": {}},
            "/resolve": lambda: {"outcome": "dismissed"},
            "/{document}": lambda: {"value": {"sound": True}},
            "/data/{game}": lambda: {"changes": [{"document": "wallet", "add": {"coins": 1}}]},
            "/seek": lambda: {"time": 15, "increment": 9},
        }
        return next((body() for ending, body in bodies.items() if path.endswith(ending)), {})
