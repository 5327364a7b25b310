"""What everyone sees of a chess match. It has no secrets."""

from typing import Literal, NotRequired, TypedDict

from turnkeep.game import Table
from turnkeep.games.chess.clock import FLAG, Clock
from turnkeep.games.chess.flow import GRACE
from turnkeep.games.chess.no_shows import ABANDONED
from turnkeep.games.chess.position import Claim, Color, Variant
from turnkeep.games.chess.state import Chess, Reason, Terms, offered_by


class Side(TypedDict):
    seat: int
    ready: bool


class Sides(TypedDict):
    white: Side
    black: Side


class ClockView(TypedDict):
    """`white_ms` and `black_ms` are as of when each clock last stopped. The running one ends at `deadline_ms`."""

    initial_ms: int
    increment_ms: int
    days: int | None
    white_ms: int
    black_ms: int
    running: Color | None
    deadline_ms: int | None


class Absence(TypedDict):
    color: Color
    grace_until_ms: int | None


class ChessView(TypedDict):
    phase: Literal["lobby", "playing", "over"]
    variant: Variant
    rated: bool
    opponent: str | None
    turn: Color | None
    winner: Color | None
    reason: Reason | None
    initial_fen: str
    fen: str
    moves: list[str]
    players: Sides
    clock: ClockView | None
    expires_ms: int | None
    draw_offer: Color | None
    takeback_offer: Color | None
    claimable_draw: Claim | None
    absent: NotRequired[Absence]
    barred_offers: NotRequired[list[str]]
    terms: NotRequired[Terms]
    imported_plies: NotRequired[int]


def view(state: Chess, table: Table) -> ChessView:
    position = state.position
    # An operator's abort ends a match without running the rules.
    is_over = table.status == "ended"
    playing = state.phase == "playing" and not is_over
    white, black = state.white_seat, 1 - state.white_seat
    shown: ChessView = {
        "phase": "over" if is_over else state.phase,
        "variant": position.variant,
        "rated": state.rated,
        "opponent": table.reserved_for,
        "turn": position.turn if playing else None,
        "winner": state.winner,
        "reason": state.end_reason(is_over=True) if is_over else None,
        "initial_fen": position.initial_fen,
        "fen": position.fen,
        "moves": position.moves,
        "players": {
            "white": {"seat": white, "ready": state.players[white].ready},
            "black": {"seat": black, "ready": state.players[black].ready},
        },
        "clock": _clock(state.clock, table, playing) if state.clock else None,
        "expires_ms": table.deadline_ms(ABANDONED),
        "draw_offer": offered_by(state.draw_offer) if playing and state.draw_offer else None,
        "takeback_offer": offered_by(state.takeback_offer) if playing and state.takeback_offer else None,
        "claimable_draw": position.claimable_draw() if playing else None,
    }
    if state.absent and playing:
        shown["absent"] = {"color": state.absent, "grace_until_ms": table.deadline_ms(GRACE)}
    return shown


def is_plain_play(state: Chess, table: Table) -> bool:
    """Whether the game is under way, with nothing offered or claimable, and nobody absent."""
    is_unusual = state.draw_offer or state.takeback_offer or state.absent or state.position.claimable_draw()
    return state.both_have_moved and not is_unusual


def changed_by_move(state: Chess, table: Table) -> dict[str, object]:
    position, clock, turn = state.position, state.clock, state.position.turn
    changed: dict[str, object] = {"/turn": turn, "/fen": position.fen, "/moves/-": position.moves[-1]}
    if clock:
        if turn == "white":
            changed["/clock/black_ms"] = clock.black_ms
        else:
            changed["/clock/white_ms"] = clock.white_ms
        changed["/clock/running"], changed["/clock/deadline_ms"] = turn, table.deadline_ms(FLAG)
    return changed


def _clock(clock: Clock, table: Table, playing: bool) -> ClockView:
    return {
        "initial_ms": clock.initial_ms,
        "increment_ms": clock.increment_ms,
        "days": clock.days,
        "white_ms": clock.white_ms,
        "black_ms": clock.black_ms,
        "running": clock.running if playing else None,
        "deadline_ms": table.deadline_ms(FLAG),
    }
