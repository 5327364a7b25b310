"""What the page shows of a match before any script has run."""

from dataclasses import dataclass, field
from typing import Any

import chess
from markupsafe import Markup

from turnkeep.games.chess.position import new_board
from turnkeep_services.correspondence.pages import squares_html
from turnkeep_services.correspondence.squares import squares_of

# What follows "White wins" or "Drawn". The page's script is given these too.
ENDINGS = {
    "checkmate": "by checkmate",
    "king_captured": "by taking the king",
    "resign": "by resignation",
    "timeout": "on time",
    "left": "as the other side has left",
    "agreement": "by agreement",
    "stalemate": "by stalemate",
    "insufficient_material": "for lack of material",
    "repetition": "by repetition",
    "fifty_moves": "by the fifty-move rule",
}
_SCORES = {"white": "1-0", "black": "0-1", None: "½-½"}


@dataclass(frozen=True)
class Sheet:
    squares: Markup
    standing: str = "A private game"
    players: dict[str, dict[str, str] | None] = field(default_factory=lambda: {"white": None, "black": None})
    # Each move's number, with White's move and Black's in SAN.
    rows: dict[int, list[str]] = field(default_factory=dict)


def sheet_of(match: dict[str, Any] | None) -> Sheet:
    if match is None:
        return Sheet(squares_html(squares_of(chess.Board(None), None, from_black=False)))
    view = match["view"]
    board = new_board(view["variant"], view["initial_fen"])
    rows: dict[int, list[str]] = {}
    move = None
    for move in map(chess.Move.from_uci, view["moves"]):
        row = rows.setdefault(board.fullmove_number, [] if board.turn == chess.WHITE else ["…"])
        row.append(board.san_and_push(move))
    players = {color: match["seats"][player["seat"]] for color, player in view["players"].items()}
    return Sheet(squares_html(squares_of(board, move, from_black=False)), _standing(match), players, rows)


def _standing(match: dict[str, Any]) -> str:
    view = match["view"]
    if view["phase"] == "lobby":
        return "Waiting for an opponent" if match["status"] == "open" else "Waiting for both to be ready"
    if view["phase"] == "playing":
        return f"{view['turn'].capitalize()} to move"
    if view["reason"] == "aborted":
        return "The game was called off"
    outcome = f"{view['winner'].capitalize()} wins" if view["winner"] else "Drawn"
    return f"{outcome} {ENDINGS[view['reason']]}, {_SCORES[view['winner']]}"
