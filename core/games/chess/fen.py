"""Reading a FEN that someone typed, and writing one after every move."""

import functools

import chess

from turnkeep.game import Refused

_RUNS = [("1" * length, str(length)) for length in range(8, 1, -1)]
_SPREAD = str.maketrans({digit: run for run, digit in _RUNS})
_CASTLING_CORNERS = (("K", chess.BB_H1), ("Q", chess.BB_A1), ("k", chess.BB_H8), ("q", chess.BB_A8))
_CORNERS_BY_RIGHTS = {
    sum(corner for bit, (_, corner) in enumerate(_CASTLING_CORNERS) if rights >> bit & 1): "".join(
        letter for bit, (letter, _) in enumerate(_CASTLING_CORNERS) if rights >> bit & 1
    )
    or "-"
    for rights in range(16)
}


def set_up(board: chess.Board, typed: str) -> None:
    """Puts a possible position on the board, or refuses with what is wrong with it."""
    try:
        board.set_fen(" ".join(typed.split()))
    except ValueError as error:
        raise Refused("invalid_options", f"fen: {error}") from None
    board.promoted = chess.BB_EMPTY
    if status := board.status():
        faults = ", ".join(str(fault.name).lower().replace("_", " ") for fault in status)
        raise Refused("invalid_options", f"fen: this position is impossible ({faults}).")


def push(board: chess.Board, fen: str, move: chess.Move) -> str:
    """Makes a move and returns `board.fen()`, at a fraction of its cost: only two squares change in the text."""
    origin, target = move.from_square, move.to_square
    may_move_more = target == board.ep_square or (board.kings >> origin & 1 and board.is_castling(move))
    board.push(move)
    if may_move_more or move.promotion:
        return board.fen()
    ranks = fen[: fen.index(" ")].split("/")
    ranks[7 - (origin >> 3)], piece = _swap(ranks[7 - (origin >> 3)], origin & 7, "1")
    ranks[7 - (target >> 3)], _ = _swap(ranks[7 - (target >> 3)], target & 7, piece)
    castling = board.castling_xfen() if board.chess960 else _CORNERS_BY_RIGHTS[board.castling_rights]
    en_passant = "-"
    if board.ep_square is not None and board.has_legal_en_passant():
        en_passant = chess.SQUARE_NAMES[board.ep_square]
    turn = "w" if board.turn else "b"
    return f"{'/'.join(ranks)} {turn} {castling} {en_passant} {board.halfmove_clock} {board.fullmove_number}"


@functools.lru_cache(maxsize=16_384)
def _swap(rank: str, file: int, piece: str) -> tuple[str, str]:
    """The rank's text with `piece` on a file, and what stood there. An empty square is "1"."""
    squares = rank.translate(_SPREAD)
    text = squares[:file] + piece + squares[file + 1 :]
    for run, digit in _RUNS:
        text = text.replace(run, digit)
    return text, squares[file]
