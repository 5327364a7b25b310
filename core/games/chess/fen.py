"""Reading a FEN that someone typed, and writing one after every move."""

import chess

from turnkeep.game import Refused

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


def fen_after(board: chess.Board, fen_before: str, move: chess.Move) -> str:
    """Equals `board.fen()` after `move`, at a fraction of its cost: a move touches two ranks at most."""
    ranks = fen_before[: fen_before.index(" ")].split("/")
    for rank in {move.from_square >> 3, move.to_square >> 3}:
        ranks[7 - rank] = _rank_text(board, rank)
    castling = board.castling_xfen() if board.chess960 else _CORNERS_BY_RIGHTS[board.castling_rights]
    en_passant = "-"
    if board.ep_square is not None and board.has_legal_en_passant():
        en_passant = chess.SQUARE_NAMES[board.ep_square]
    turn = "w" if board.turn else "b"
    return f"{'/'.join(ranks)} {turn} {castling} {en_passant} {board.halfmove_clock} {board.fullmove_number}"


def _rank_text(board: chess.Board, rank: int) -> str:
    text = ""
    next_square = rank * 8
    white = board.occupied_co[chess.WHITE]
    remaining = board.occupied & chess.BB_RANKS[rank]
    while remaining:
        mask = remaining & -remaining
        remaining ^= mask
        square = mask.bit_length() - 1
        if square > next_square:
            text += str(square - next_square)
        next_square = square + 1
        text += (" PNBRQK" if white & mask else " pnbrqk")[board.piece_type_at(square) or 0]
    empty = rank * 8 + 8 - next_square
    return text + str(empty) if empty else text
