"""The HTML of correspondence chess."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import chess
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from turnkeep import limits
from turnkeep.correspondence.board import Board
from turnkeep.correspondence.session import Session
from turnkeep_services.correspondence.pictures import PICTURE_PX, checked_king, piece_code

# A link is its holder's only authority, so it must not reach a cache, an index or another site.
HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Robots-Tag": "noindex",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
}

_TEMPLATES = Environment(
    loader=PackageLoader("turnkeep_services.correspondence"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)
_ENDINGS = {
    "checkmate": "by checkmate",
    "resign": "by resignation",
    "stalemate": "by stalemate",
    "insufficient_material": "for lack of material",
    "repetition": "by repetition",
    "fifty_moves": "by the fifty-move rule",
}


@dataclass(frozen=True)
class Square:
    name: str
    # As moves are typed here: the column's number and the row's letter.
    code: str
    is_dark: bool
    piece: str | None
    piece_name: str
    was_moved: bool
    is_in_check: bool


def page(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(template).render(limits=limits, **values), status, HEADERS)


def board_page(session: Session, board: Board, side: int | None, origin: str, path: str, **values: Any) -> HTMLResponse:
    turn = int(board.position.turn == "black")
    from_black = (turn if side is None else side) == 1
    subject = f"Chess: {session.white} v {session.black}, move count {board.ply}"
    return page(
        "board.html",
        session=session,
        board=board,
        side=side,
        title=subject,
        standing=standing(session, board),
        squares=_squares(board, from_black),
        from_black=from_black,
        may_move=board.ending is None and side in (None, turn),
        path=path,
        url=origin + path,
        picture_px=PICTURE_PX,
        mail=f"mailto:?subject={quote(subject, safe='')}&body={quote(origin + path, safe='')}",
        **values,
    )


def standing(session: Session, board: Board) -> str:
    names = {"white": session.white, "black": session.black}
    if board.winner and board.ending:
        return f"{names[board.winner]} wins {_ENDINGS[board.ending]}, {board.result}"
    if board.ending:
        return f"Drawn {_ENDINGS[board.ending]}, {board.result}"
    turn = board.position.turn
    return f"{names[turn]} ({turn}) to move{', in check' if board.position.board.is_check() else ''}"


def _squares(board: Board, from_black: bool) -> list[Square]:
    shown = board.position.board
    moved = (board.moves[-1].from_square, board.moves[-1].to_square) if board.moves else ()
    order = [chess.square(file, rank) for rank in reversed(range(8)) for file in range(8)]
    squares = []
    for square in reversed(order) if from_black else order:
        piece, file, rank = shown.piece_at(square), chess.square_file(square), chess.square_rank(square)
        squares.append(
            Square(
                name=chess.square_name(square),
                code=f"{file + 1}{chess.FILE_NAMES[rank]}",
                is_dark=(file + rank) % 2 == 0,
                piece=piece_code(piece) if piece else None,
                piece_name=f"{chess.COLOR_NAMES[piece.color]} {chess.piece_name(piece.piece_type)}" if piece else "",
                was_moved=square in moved,
                is_in_check=square == checked_king(shown),
            )
        )
    return squares
