"""A game's definition: its state, commands, timers and views, gathered by decorators."""

import dataclasses
import inspect
import re
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from turnkeep.game import lobby as standard_lobby
from turnkeep.game.context import Context
from turnkeep.game.params import Options, Params
from turnkeep.game.table import Table

S = TypeVar("S")
F = TypeVar("F", bound=Callable[..., Any])

View = Mapping[str, Any]

_NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")


class DefinitionError(Exception):
    """A mistake in how a game is declared, found before any match is played."""


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    handler: Callable[..., None]
    params: type[Params] | None
    writes: tuple[str, ...]
    anyone: bool
    while_open: bool


@dataclass(frozen=True, slots=True)
class Query:
    params: type[Params]
    answer: Callable[[Any, Table, int, Any], View]


@dataclass(frozen=True, slots=True)
class Transcript:
    """What an export gets beside the state."""

    match_id: str
    table: Table
    names: Sequence[str | None]


@dataclass(frozen=True, slots=True)
class Export:
    media_type: str
    write: Callable[[Any, Transcript], str]


class Game(Generic[S]):
    """One version of one game's rules. `state` is a dataclass; its `players` list has the per-seat fields."""

    def __init__(
        self,
        name: str,
        *,
        state: type[S],
        seats: int | Callable[[Any], int],
        version: int = 1,
        options: type[Options] = Options,
        rules: Mapping[str, Any] | None = None,
        lobby: bool = True,
        settings: type[Params] = Params,
        factions: Sequence[str] = (),
    ) -> None:
        self.name = _checked_name("game", name)
        self.version = version
        self.seats = seats
        self.options = options
        self.rules = rules or {}
        self.settings = settings
        self.factions = tuple(factions)
        self.has_standard_lobby = lobby
        self.state_type = state
        self.state_decoder = _decoder(state)
        self.player_fields = _player_fields(state)
        self.commands: dict[str, Command] = {}
        self.timers: dict[str, Callable[[S, Context], None]] = {}
        self.queries: dict[str, Query] = {}
        self.exports: dict[str, Export] = {}
        self.on_setup: Callable[[Any, Context], S] = lambda _options, _ctx: state()
        self.on_update: Callable[[S, Context], None] | None = None
        self.on_view: Callable[[S, Table], View] | None = None
        self.on_private_view: Callable[[S, Table, int], View] | None = None
        if lobby:
            self.command(anyone=True, while_open=True)(standard_lobby.join)
            self.command(while_open=True)(standard_lobby.abort)
            self.timer(standard_lobby.TIMER)(standard_lobby.expire)

    def setup(self, make: Callable[[Any, Context], S]) -> Callable[[Any, Context], S]:
        """Declares `(options, ctx) -> state`. Without it, a match begins with the dataclass's defaults."""
        self.on_setup = _taking(make, "options", "ctx")
        return make

    def command(
        self,
        name: str | None = None,
        *,
        params: type[Params] | None = None,
        writes: Iterable[str] = (),
        anyone: bool = False,
        while_open: bool = False,
    ) -> Callable[[F], F]:
        """Declares a handler `(state, ctx)`, or `(state, ctx, params)` if it has params.

        `writes` lists the per-player fields that it may change, as "player.FIELD". By default only a
        seated player may send it, and only once every seat is taken: see `anyone` and `while_open`.
        """

        def declare(handler: F) -> F:
            command_name = _checked_name("command", name or handler.__name__)
            if command_name in self.commands:
                hint = " Pass lobby=False to bring your own." if command_name in ("join", "abort") else ""
                raise DefinitionError(f"{self.name} already has a command {command_name!r}.{hint}")
            manifest = tuple(writes)
            for field in manifest:
                if field not in (known := [f"player.{each}" for each in self.player_fields]):
                    raise DefinitionError(f"{command_name!r} writes {field!r}, which is not one of {known}.")
            _taking(handler, "state", "ctx", *(["params"] if params else []))
            self.commands[command_name] = Command(command_name, handler, params, manifest, anyone, while_open)
            return handler

        return declare

    def timer(self, name: str) -> Callable[[F], F]:
        """Declares `(state, ctx)`, run when the timer that `ctx.set_timer(name, ...)` started is due."""

        def declare(handler: F) -> F:
            if name in self.timers:
                raise DefinitionError(f"{self.name} already has a timer {name!r}.")
            self.timers[_checked_name("timer", name)] = _taking(handler, "state", "ctx")
            return handler

        return declare

    def update(self, handler: Callable[[S, Context], None]) -> Callable[[S, Context], None]:
        """Declares `(state, ctx)`, run after each command and timer that leaves the match going."""
        self.on_update = _taking(handler, "state", "ctx")
        return handler

    def view(self, show: Callable[[S, Table], View]) -> Callable[[S, Table], View]:
        """Declares `(state, table)`: what everyone sees."""
        self.on_view = _taking(show, "state", "table")
        return show

    def private_view(self, show: Callable[[S, Table, int], View]) -> Callable[[S, Table, int], View]:
        """Declares `(state, table, seat)`: what one seat sees on top of the view."""
        self.on_private_view = _taking(show, "state", "table", "seat")
        return show

    def query(self, name: str | None = None, *, params: type[Params] = Params) -> Callable[[F], F]:
        """Declares `(state, table, seat, params) -> dict`: a seated player's question, which stores nothing."""

        def declare(answer: F) -> F:
            query = Query(params, _taking(answer, "state", "table", "seat", "params"))
            self.queries[_checked_name("query", name or answer.__name__)] = query
            return answer

        return declare

    def export(self, name: str, *, media_type: str) -> Callable[[F], F]:
        """Declares `(state, transcript) -> str`, served to anyone at /v1/matches/{id}/NAME."""

        def declare(write: F) -> F:
            self.exports[_checked_name("export", name)] = Export(media_type, _taking(write, "state", "transcript"))
            return write

        return declare


def _checked_name(kind: str, name: str) -> str:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise DefinitionError(f"A {kind}'s name is 1 to 40 of a-z, 0-9, _ and -, a letter first; not {name!r}.")
    return name


def _taking(function: F, *arguments: str) -> F:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        raise DefinitionError(f"{function.__name__}() must take ({', '.join(arguments)}).") from None
    if inspect.iscoroutinefunction(function):
        raise DefinitionError(f"{function.__name__}() must not be async: rules do no I/O.")
    return function


def _decoder(state: type[S]) -> "msgspec.json.Decoder[S]":
    if not dataclasses.is_dataclass(state):
        raise DefinitionError(f"The state must be a dataclass, and {state!r} is not.")

    def refuse(kind: type) -> dict[str, Any]:
        raise DefinitionError(f"{state.__name__} holds a {kind.__name__}, which cannot be stored.")

    try:
        # Making a schema is the way to be told of every type that is not plain data.
        msgspec.json.schema(state, schema_hook=refuse)
        return msgspec.json.Decoder(state)
    except (TypeError, NameError) as error:
        raise DefinitionError(f"{state.__name__} has a field that cannot be stored: {error}") from None


def _player_fields(state: type) -> tuple[str, ...]:
    players = typing.get_type_hints(state).get("players")
    if players is None:
        return ()
    if typing.get_origin(players) is not list or not dataclasses.is_dataclass(typing.get_args(players)[0]):
        raise DefinitionError(f"{state.__name__}.players must be a list of dataclasses, one for each seat.")
    return tuple(field.name for field in dataclasses.fields(typing.get_args(players)[0]))
