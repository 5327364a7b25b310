"""A game's definition: its state, commands, timers and views, gathered by decorators."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from turnkeep import limits
from turnkeep.game import checks, parts
from turnkeep.game import lobby as standard_lobby
from turnkeep.game.bots import Bot, Think, bot_name, new_bot
from turnkeep.game.checks import DefinitionError
from turnkeep.game.context import Context
from turnkeep.game.departures import Departures
from turnkeep.game.params import Options, Params, personal_fields
from turnkeep.game.parts import Command, Export, ListLegal, Query, View, legal_query
from turnkeep.game.plan import Pairing
from turnkeep.game.player_data import PlayerData, checked_documents
from turnkeep.game.table import Table
from turnkeep.game.time_banks import TimeBank

S = TypeVar("S")
F = TypeVar("F", bound=Callable[..., Any])

Hook = Callable[[S, Context], None]


class Game(Generic[S]):
    """One version of one game's rules. `state` is a dataclass; its `players` list has the per-seat fields."""

    def __init__(
        self,
        name: str,
        *,
        state: type[S],
        seats: int | range | Callable[[Any], int | range],
        version: int = 1,
        options: type[Options] = Options,
        rules: Mapping[str, Any] | None = None,
        lobby: bool = True,
        settings: type[Params] = Params,
        factions: Sequence[str] = (),
        secret_setup: type[Params] = Params,
        clients_create: bool = True,
        verify_state: bool = True,
        stored_frames: int = limits.STORED_FRAMES,
        teams: Callable[[Any, int], Sequence[int] | None] | None = None,
        ladder: Callable[[Any], str | None] | None = None,
        pairing: Pairing | Callable[[Any], Pairing] | None = None,
        time_bank: TimeBank | Callable[[Any], TimeBank | None] | None = None,
        player_data: Mapping[str, PlayerData] | None = None,
        events: Mapping[str, type] | None = None,
    ) -> None:
        self.name = checks.name("game", name)
        self.version = checks.version(version)
        self.seats = checks.seats(seats)
        self.options = checks.model("options", options, Options)
        self.rules = checks.static_data(rules or {})
        self.settings = checks.with_defaults("settings", checks.model("settings", settings))
        self.secret_setup = checks.model("secret_setup", secret_setup)
        self.clients_create = clients_create
        if clients_create:
            checks.with_defaults("secret_setup", secret_setup)
        self.verify_state = verify_state
        self.stored_frames = checks.stored_frames(stored_frames)
        self.teams = checks.function("teams", teams, "options", "seats")
        self.ladder = checks.function("ladder", ladder, "options")
        self.pairing = checks.instance_by_options("pairing", pairing, Pairing) or Pairing()
        self.time_bank = checks.instance_by_options("time_bank", time_bank, TimeBank)
        self.player_data = checked_documents(player_data or {})
        self.documents_for_rules = [name for name, document in self.player_data.items() if document.for_rules]
        self.events = None if events is None else checks.events(events)
        self.takes_turns = False
        self.tracks_presence = False
        self.departures: Departures | None = None
        # An older version that is served wherever this one is.
        self.previous: Game[Any] | None = None
        # New matches get an older version of the rules until this version of the stored record is in use.
        self.min_record_version = 1
        self.factions = tuple(factions)
        self.has_standard_lobby = lobby
        self.state_type = state
        self.state_decoder = checks.decoder(state)
        self.player_fields = checks.player_fields(state)
        self.commands: dict[str, Command] = {}
        self.timers: dict[str, parts.TimerHandler] = {}
        self.patchers: dict[str, parts.Patcher] = {}
        self.queries: dict[str, Query] = {}
        self.exports: dict[str, Export] = {}
        self.bots: dict[str, Bot] = {}
        # By the version that they start from.
        self.migrations: dict[int, parts.Migration] = {}
        self.on_setup: Callable[[Any, Context], S] | None = None
        self.on_start: Hook[S] | None = None
        self.on_away: Hook[S] | None = None
        self.on_back: Hook[S] | None = None
        self.on_admit: Callable[[Any, dict[str, Any]], None] | None = None
        self.on_terms: Callable[[Any, Collection[str]], None] | None = None
        self.on_out_of_time: Callable[[S, Context, int], None] | None = None
        self.on_forfeit: Callable[[S, Context, int], None] | None = None
        self.on_legal: ListLegal | None = None
        self.on_update: Hook[S] | None = None
        self.on_view: Callable[[S, Table], View] | None = None
        self.on_private_view: Callable[[S, Table, int], View] | None = None
        self.on_team_view: Callable[[S, Table, int], View] | None = None
        self.on_rematch: Callable[[S, Table, int], View] | None = None
        if lobby:
            join = parts.JOIN_WITH_CHOICES if teams or personal_fields(self.options) else parts.JOIN
            self.commands = {"join": join, "abort": parts.ABORT} | ({} if seats in (1, 2) else parts.FOR_LARGER_TABLES)
            self.timer(standard_lobby.TIMER)(standard_lobby.expire)

    def check_complete(self) -> None:
        """Checks for missing parts. Call it once the whole definition has been read."""
        if self.on_view is None:
            raise DefinitionError(f"{self.name} has no view. Declare one with @game.view.")
        if unknown := self.patchers.keys() - self.commands.keys():
            raise DefinitionError(f"@game.patch names {min(unknown)!r}, and {self.name} has no such command.")
        if self.patchers and (self.on_private_view or self.on_team_view):
            raise DefinitionError(f"{self.name} has a private or team view, so it cannot use @game.patch.")
        try:
            if self.on_setup is None:
                self.state_type()
        except TypeError:
            advice = "Give each field a default, or declare @game.setup."
            raise DefinitionError(f"{self.name} has no way to make its first state. {advice}") from None

    def find_bot(self, name_or_id: str | None) -> Bot | None:
        """By default, the first that was declared."""
        return next((bot for bot in self.bots.values() if name_or_id in (None, bot.id, bot.name)), None)

    def setup(self, make: Callable[[Any, Context], S]) -> Callable[[Any, Context], S]:
        """Declares `(options, ctx) -> state`. Without it, a match begins with the dataclass's defaults."""
        self.on_setup = checks.signature_takes(make, "options", "ctx")
        return make

    def command(
        self,
        name: str | None = None,
        *,
        params: type[Params] | None = None,
        writes: Iterable[str] = (),
        anyone: bool = False,
        while_open: bool = False,
        turn: bool = False,
        server_only: bool = False,
    ) -> Callable[[F], F]:
        """Declares a handler `(state, ctx)`, or `(state, ctx, params)` if it has params.

        `writes` lists the per-player fields that it may change, as "player.FIELD". By default only a
        seated player may send it, and only once every seat is taken: see `anyone` and `while_open`.
        With `turn`, only a seat in `to_move` may. With `server_only`, only a holder of the server key.
        """
        if name is not None:
            checks.name("command", name)
        if params is not None:
            checks.model("params", params)
        if sum((anyone, turn, server_only)) > 1 or (turn and while_open):
            raise DefinitionError("Use at most one of anyone, turn and server_only, and not turn with while_open.")
        self.takes_turns |= turn

        def declare(handler: F) -> F:
            command_name = checks.name("command", name or handler.__name__)
            if self.commands.get(command_name) not in (None, parts.FOR_LARGER_TABLES.get(command_name)):
                hint = " Pass lobby=False to bring your own." if command_name in ("join", "abort") else ""
                raise DefinitionError(f"{self.name} already has a command {command_name!r}.{hint}")
            manifest = (writes,) if isinstance(writes, str) else tuple(writes)
            known = [f"player.{field}" for field in self.player_fields]
            for field in manifest:
                if field not in known:
                    raise DefinitionError(f"{command_name!r} writes {field!r}, which is not one of {known}.")
            checks.signature_takes(handler, "state", "ctx", *(["params"] if params else []))
            self.commands[command_name] = Command(
                command_name, handler, params, manifest, anyone, while_open, turn, server_only
            )
            return handler

        return declare

    def timer(self, name: str) -> Callable[[F], F]:
        """Declares `(state, ctx, *arguments)`, run when a timer that `ctx.set_timer(name, ...)` started is due."""
        checks.name("timer", name)

        def declare(handler: F) -> F:
            if name in self.timers:
                raise DefinitionError(f"{self.name} already has a timer {name!r}.")
            self.timers[name] = parts.timer_handler(handler)
            return handler

        return declare

    def start(self, handler: Hook[S]) -> Hook[S]:
        """Declares `(state, ctx)`, run once, when the last seat is taken or the creator starts the match."""
        self.on_start = checks.signature_takes(handler, "state", "ctx")
        return handler

    def away(self, handler: Hook[S]) -> Hook[S]:
        """Declares `(state, ctx)`, run when `ctx.seat`'s player has had no socket on the match for a while."""
        self.on_away, self.tracks_presence = checks.signature_takes(handler, "state", "ctx"), True
        return handler

    def back(self, handler: Hook[S]) -> Hook[S]:
        """Declares `(state, ctx)`, run when a seat that was away watches the match again."""
        self.on_back, self.tracks_presence = checks.signature_takes(handler, "state", "ctx"), True
        return handler

    def admit(self, check: F) -> F:
        """Declares `(options, data)`, which may refuse a player's ticket or seat: for a deck that they lack, say."""
        self.on_admit = checks.signature_takes(check, "options", "data")
        return check

    def terms(self, check: F) -> F:
        """Declares `(options, inherited)`, which may refuse a new match or ticket. No replay runs it, so it may change.

        `inherited` names the options that a rematch has from `@game.rematch`, and not by its creator's choice.
        """
        self.on_terms = checks.signature_takes(check, "options", "inherited")
        return check

    def out_of_time(self, handler: F) -> F:
        """Declares `(state, ctx, seat)`, run when a seat's time bank is empty. It must end the seat's turn."""
        self.on_out_of_time = checks.signature_takes(handler, "state", "ctx", "seat")
        return handler

    def forfeit(self, handler: F) -> F:
        """Declares `(state, ctx, seat)`, run when a seat's player is banned or erased. Nobody may wait for them."""
        self.on_forfeit = checks.signature_takes(handler, "state", "ctx", "seat")
        return handler

    def legal(self, list_legal: F) -> F:
        """Declares `(state, table, seat)`: the pairs of a command's name and params that a seat may send now."""
        self.on_legal = checks.signature_takes(list_legal, "state", "table", "seat")
        self.queries["legal"] = legal_query(list_legal)
        return list_legal

    def update(self, handler: Hook[S]) -> Hook[S]:
        """Declares `(state, ctx)`, run after each command and timer that leaves the match going."""
        self.on_update = checks.signature_takes(handler, "state", "ctx")
        return handler

    def view(self, show: Callable[[S, Table], View]) -> Callable[[S, Table], View]:
        """Declares `(state, table)`: what everyone sees. A TypedDict as its return type is published as a schema."""
        self.on_view = checks.signature_takes(show, "state", "table")
        return show

    def private_view(self, show: Callable[[S, Table, int], View]) -> Callable[[S, Table, int], View]:
        """Declares `(state, table, seat)`: what one seat sees on top of the view."""
        self.on_private_view = checks.signature_takes(show, "state", "table", "seat")
        return show

    def team_view(self, show: Callable[[S, Table, int], View]) -> Callable[[S, Table, int], View]:
        """Declares `(state, table, team)`: what one team's seats see on top of the view."""
        self.on_team_view = checks.signature_takes(show, "state", "table", "team")
        return show

    def patch(self, command: str, *, when: Callable[[S, Table], bool] = lambda state, table: True) -> Callable[[F], F]:
        """Declares `(state, table) -> {path: value}`: what a command has changed in the view, which saves a diff.

        It is used only if `when(state, table)` holds both before and after the command.
        """
        checks.name("command", command)
        checks.signature_takes(when, "state", "table")

        def declare(changes: F) -> F:
            self.patchers[command] = parts.Patcher(checks.signature_takes(changes, "state", "table"), when)
            return changes

        return declare

    def rematch(self, change: Callable[[S, Table, int], View]) -> Callable[[S, Table, int], View]:
        """Declares `(state, table, seat)`: the options that differ in a rematch which this seat creates."""
        self.on_rematch = checks.signature_takes(change, "state", "table", "seat")
        return change

    def migrate(self, from_version: int) -> Callable[[F], F]:
        """Declares `(state, options) -> (state, options)`: from an older version's, as plain data, to this one's."""
        checks.older_version(from_version, self.version)

        def declare(convert: F) -> F:
            if from_version in self.migrations:
                raise DefinitionError(f"{self.name} already has a migration from version {from_version}.")
            self.migrations[from_version] = parts.migration(convert)
            return convert

        return declare

    def query(self, name: str | None = None, *, params: type[Params] = Params) -> Callable[[F], F]:
        """Declares `(state, table, seat, params) -> dict`: a read by a seated player, which stores nothing."""
        if name is not None:
            checks.name("query", name)
        checks.model("params", params)

        def declare(answer: F) -> F:
            query = Query(params, checks.signature_takes(answer, "state", "table", "seat", "params"))
            self.queries[checks.name("query", name or answer.__name__)] = query
            return answer

        return declare

    def export(self, name: str, *, media_type: str) -> Callable[[F], F]:
        """Declares `(state, transcript) -> str`, served to anyone at /v1/matches/{id}/NAME.

        One whose work grows with the match should yield its text in pieces: a gateway serves moves between them.
        """

        def declare(write: F) -> F:
            self.exports[checks.name("export", name)] = Export(
                media_type, checks.signature_takes(write, "state", "transcript")
            )
            return write

        return declare

    def bot(self, name: str, *, level: int = 1, options: Mapping[str, Any] | None = None) -> Callable[[Think], Think]:
        """Declares a house bot, `(sight) -> (command, params) | None`. It is called after each change of its match.

        `options` are its personal options.
        """
        shown_name = bot_name(name)

        def declare(think: Think) -> Think:
            bot = new_bot(self.name, shown_name, level, checks.signature_takes(think, "sight"), options or {})
            if self.bots.setdefault(bot.id, bot) is not bot:
                raise DefinitionError(f"{self.name} already has a bot {shown_name!r}.")
            return think

        return declare
