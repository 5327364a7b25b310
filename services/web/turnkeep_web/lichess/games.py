"""Reads matches of chess as Lichess games, and sends commands to them."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import chess

from turnkeep import limits
from turnkeep.accounts.players import Player
from turnkeep.engine.formats import Entry
from turnkeep.game.record import SERVER
from turnkeep.ids import is_id
from turnkeep.matches.lists import Lists
from turnkeep.messaging.notices import inbox_of, newest_notices
from turnkeep.redis import RedisRouter
from turnkeep.refusals import Refused, quoted
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.seal import unless_sealed
from turnkeep_gateway.matches.commands import CommandSender, command_envelope
from turnkeep_gateway.matches.reader import Reader
from turnkeep_gateway.matches.reading import Reading
from turnkeep_gateway.overload.costly_reads import Charge
from turnkeep_web.lichess.terms import CORRESPONDENCE, GAME, speed_of

# How far down a player's list of matches their games and challenges are looked for.
_RECENT_MATCHES = 100
_MATCHES_PER_REQUEST = 10

COLORS = ("white", "black")


@dataclass(frozen=True, slots=True)
class Game:
    """A match at one `seq`. It is a challenge until play starts, under the same id."""

    document: dict[str, Any]
    created_ms: int
    # When its clocks stopped, if it is being watched during an outage or a pause.
    held_ms: int | None = None

    @classmethod
    def of(cls, reading: Reading, viewer: str | None) -> Self:
        return cls(reading.seen_by(viewer), reading.record.created_ms)

    @property
    def id(self) -> str:
        return str(self.document["id"])

    @property
    def view(self) -> dict[str, Any]:
        view: dict[str, Any] = self.document["view"]
        return view

    @property
    def ladder(self) -> str:
        return str(self.document.get("ladder", GAME))

    @property
    def seats(self) -> list[str | None]:
        return [seat and seat["id"] for seat in self.document["seats"]]

    @property
    def parties(self) -> tuple[str, str | None]:
        """The challenger, and whoever has or is offered the other seat."""
        return self.seats[0] or "", self.seats[1] or self.view["opponent"]

    @property
    def was_challenge(self) -> bool:
        return self.view["opponent"] is not None

    @property
    def is_challenge(self) -> bool:
        return self.was_challenge and self.document["status"] == "open"

    @property
    def has_started(self) -> bool:
        return None not in self.seats and all(player["ready"] for player in self.view["players"].values())

    @property
    def is_over(self) -> bool:
        return bool(self.view["phase"] == "over")

    @property
    def is_being_played(self) -> bool:
        return self.has_started and not self.is_over and not self.unsupported

    @property
    def speed(self) -> str:
        clock = self.view["clock"]
        if clock is None or clock["days"]:
            return CORRESPONDENCE
        return speed_of(clock["initial_ms"] / 1000, clock["increment_ms"] / 1000)

    @property
    def variant(self) -> str:
        is_set_up = self.view["variant"] == "standard" and self.view["initial_fen"] != chess.STARTING_FEN
        return "fromPosition" if is_set_up else str(self.view["variant"])

    @property
    def unsupported(self) -> Literal["variant", "timeControl"] | None:
        """Why it must be kept from Lichess clients, if it must. lichess-bot exits when it is given such a game."""
        if self.variant == "king-capture":
            return "variant"
        return "timeControl" if self.speed == CORRESPONDENCE else None

    def player(self, color: str) -> str:
        return self.parties[self.view["players"][color]["seat"]] or ""

    def color_of(self, player_id: str) -> str:
        return "white" if self.player("white") == player_id else "black"

    def opponent_of(self, player_id: str) -> str:
        return self.player("black" if self.color_of(player_id) == "white" else "white")

    def has_moved(self, color: str) -> bool:
        played: int = len(self.view["moves"]) - self.view.get("imported_plies", 0)
        is_to_move = self.view["fen"].split()[1] == color[0]
        return played > (1 if is_to_move else 0)

    def time_left_ms(self, color: str, now_ms: int) -> int:
        clock = self.view["clock"]
        now_ms = now_ms if self.held_ms is None else self.held_ms
        return int(max(0, clock["deadline_ms"] - now_ms) if clock["running"] == color else clock[f"{color}_ms"])


@dataclass(eq=False)
class Games:
    router: RedisRouter
    deployment: Deployment
    reader: Reader
    lists: Lists
    commands: CommandSender

    async def read_many(self, match_ids: Sequence[str], viewer: str | None, charge: Charge | None = None) -> list[Game]:
        """Those among the matches that are chess, and that the viewer may read."""
        readings = await self.reader.read_many(match_ids, charge)
        return [
            Game.of(reading, viewer)
            for reading in readings
            if reading.record.game == GAME and reading.record.is_readable_by(viewer)
        ]

    async def read(self, match_id: str, viewer: str | None) -> Game:
        reading = await self.reader.read(match_id)
        if reading.record.game != GAME:
            raise no_such("game", match_id)
        return Game.of(reading, viewer)

    async def log_entry(self, game: Game, seq: int) -> Entry:
        (entry,) = await self.reader.logs.entries(game.id, seq - 1, 1)
        return entry

    async def source_of(self, game: Game) -> str:
        if game.was_challenge:
            return "position" if game.variant == "fromPosition" else "friend"
        creation = await self.log_entry(game, 1)
        return "api" if creation.player == SERVER and creation.command_id != "pairing" else "lobby"

    async def read_own(self, match_id: str, player_id: str) -> Game:
        game = await self.read(match_id, player_id)
        if player_id not in game.seats or not game.has_started or game.unsupported:
            raise no_such("real-time game of yours", match_id)
        return game

    async def recent_ids(self, player_id: str) -> list[str]:
        """The player's newest matches, and then those that they have lately been challenged to.

        Archived ones are left out. They are long over, and an archive that is down must not stop new games.
        """
        seated, notices = await asyncio.gather(
            self.lists.recent_of(player_id, 0, _RECENT_MATCHES, private_too=True),
            newest_notices(self.router, inbox_of(self.deployment.keys.player(player_id)), 0, limits.KEPT_NOTICES),
        )
        offered = (notice.fields["match"] for notice in notices if notice.fields["kind"] == "challenge")
        return await self._in_redis(list(dict.fromkeys([*seated, *offered])))

    async def _in_redis(self, ids: list[str]) -> list[str]:
        heads = [("EXISTS", self.deployment.partition_of(match_id).key(f"match:{match_id}")) for match_id in ids]
        found = await self.router.call_all([*map(unless_sealed, heads)])
        return [match_id for match_id, exists in zip(ids, found, strict=True) if exists]

    async def recent(self, player_id: str, charge: Charge) -> list[Game]:
        return await self.read_many(await self.recent_ids(player_id), player_id, charge)

    async def has_played(self, player_id: str) -> bool:
        ids = await self.lists.matches_of(player_id, 0, _RECENT_MATCHES, private_too=True)
        return any(game.has_started for game in await self.read_many(ids, player_id))

    async def command(
        self, sender: Player, match_id: str, name: str, params: dict[str, Any] | None = None, *, once: str | None = None
    ) -> None:
        """Lichess's requests carry no id. For a command that can only be meant once, `once` serves as its id."""
        if not is_id(match_id):
            raise no_such("game", match_id)
        envelope = command_envelope(sender, match_id, name, params or {}, once and f"lichess:{once}")
        await self.commands.send_command(sender, envelope)

    async def public_game_of(self, player_id: str, charge: Charge) -> Game | None:
        """The player's newest public game that is being played."""
        for offset in range(0, _RECENT_MATCHES, _MATCHES_PER_REQUEST):
            charge(1)
            ids = await self.lists.recent_of(player_id, offset, _MATCHES_PER_REQUEST, private_too=False)
            for game in await self.read_many(await self._in_redis(ids), None, charge):
                if game.is_being_played:
                    return game
            if len(ids) < _MATCHES_PER_REQUEST:
                break
        return None


def no_such(thing: str, match_id: str) -> Refused:
    return Refused("unknown_match", f"There is no {thing} with the id {quoted(match_id)}.")
