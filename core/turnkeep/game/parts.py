"""The commands, timers, queries and exports that a Game's decorators gather."""

import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from turnkeep import limits
from turnkeep.game import checks, lobby
from turnkeep.game.context import Context
from turnkeep.game.params import Params
from turnkeep.game.table import Table

View = Mapping[str, Any]
ListLegal = Callable[[Any, Table, int], Iterable[tuple[str, Mapping[str, Any]]]]
Migration = Callable[[dict[str, Any], dict[str, Any]], object]


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    handler: Callable[..., None]
    params: type[Params] | None = None
    writes: tuple[str, ...] = ()
    anyone: bool = False
    while_open: bool = False
    turn: bool = False
    server_only: bool = False
    creator_only: bool = False


def _take_back(_state: object, ctx: Context) -> None:
    """Take your seat back from the bot that stands in for you, without making a move."""


def _by_name(*commands: Command) -> dict[str, Command]:
    return {command.name: command for command in commands}


JOIN = Command("join", lobby.join, anyone=True, while_open=True)
JOIN_WITH_CHOICES = Command("join", lobby.join, lobby.Join, anyone=True, while_open=True)
ABORT = Command("abort", lobby.abort, while_open=True, creator_only=True)
# A game's own command replaces any of the same name below.
FOR_LARGER_TABLES = _by_name(
    Command("sit", lobby.sit, lobby.Sit, while_open=True),
    Command("leave", lobby.leave, while_open=True),
    Command("remove", lobby.remove, lobby.Remove, while_open=True, creator_only=True),
    Command("add_bot", lobby.add_bot, lobby.AddBot, while_open=True, creator_only=True),
    Command("start", lobby.start, while_open=True, creator_only=True),
)
RESUME = Command("resume", _take_back)
FOR_EVERY_GAME = _by_name(Command("decline", lobby.decline, lobby.Decline, anyone=True, while_open=True), RESUME)


@dataclass(frozen=True, slots=True)
class Patcher:
    changes: Callable[[Any, Table], View]
    when: Callable[[Any, Table], bool]


@dataclass(frozen=True, slots=True)
class TimerHandler:
    run: Callable[..., None]
    # How many arguments it accepts after the state and the context.
    argument_counts: range


def timer_handler(run: Callable[..., None]) -> TimerHandler:
    parameters = list(inspect.signature(run).parameters.values())
    further = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)][2:]
    required = [p.name for p in further if p.default is p.empty]
    most = sys.maxsize if any(p.kind == p.VAR_POSITIONAL for p in parameters) else len(further)
    return TimerHandler(checks.signature_takes(run, "state", "ctx", *required), range(len(required), most + 1))


def migration(convert: Callable[..., object]) -> Migration:
    """One that leaves the options alone may take only the state."""
    if list(inspect.signature(convert).parameters) == ["state"]:
        checks.signature_takes(convert, "state")
        return lambda state, _options: convert(state)
    return checks.signature_takes(convert, "state", "options")


@dataclass(frozen=True, slots=True)
class Query:
    params: type[Params]
    answer: Callable[[Any, Table, int, Any], View]


def legal_query(list_legal: ListLegal) -> Query:
    def legal(state: Any, table: Table, seat: int, _params: object) -> dict[str, Any]:
        """The commands that you may send now."""
        listed = iter(list_legal(state, table, seat) if table.status == "running" else ())
        items = [{"name": name, "params": params} for name, params in islice(listed, limits.LEGAL_COMMANDS)]
        return {"seq": table.seq, "items": items} | ({"truncated": True} if next(listed, None) else {})

    return Query(Params, legal)


@dataclass(frozen=True, slots=True)
class Transcript:
    """What an export gets beside the state."""

    match_id: str
    table: Table
    names: Sequence[str | None]
    # The name of the tournament that paired the match. `table.tournament_round` has its round.
    event: str | None = None


@dataclass(frozen=True, slots=True)
class Export:
    media_type: str
    source: Callable[[Any, Transcript], str | Iterator[str]]

    def pieces(self, state: Any, transcript: Transcript) -> Iterator[str]:
        written = self.source(state, transcript)
        yield from [written] if isinstance(written, str) else written

    def write(self, state: Any, transcript: Transcript) -> str:
        return "".join(self.pieces(state, transcript))
