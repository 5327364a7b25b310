"""Cheap proofs of legality for the common case. Where one does not hold, python-chess decides.

Both rest on one fact: with no check, a piece that shares no line with its king cannot be pinned.
"""

import chess

_QUEEN_LINES = [sum(1 << other for other in chess.SQUARES if chess.ray(square, other)) for square in chess.SQUARES]


def has_a_free_pawn(board: chess.Board) -> bool:
    """If so, there is a legal move."""
    own = board.occupied_co[board.turn]
    king = (board.kings & own).bit_length() - 1
    pawns = board.pawns & own & ~_QUEEN_LINES[king]
    steps = pawns << 8 if board.turn else pawns >> 8
    return bool(steps & ~board.occupied) and not board.attackers_mask(not board.turn, king)


def is_plainly_legal(board: chess.Board, origin: chess.Square, target: chess.Square) -> bool:
    """For a piece of the side to move, onto a square that holds none of its own."""
    king = (board.kings & board.occupied_co[board.turn]).bit_length() - 1
    if king == origin or _QUEEN_LINES[king] >> origin & 1:
        return False
    if board.pawns >> origin & 1:
        if board.occupied >> target & 1:
            can_go = bool(chess.BB_PAWN_ATTACKS[board.turn][origin] >> target & 1)
        else:
            can_go = target - origin == (8 if board.turn else -8)
    else:
        can_go = bool(board.attacks_mask(origin) >> target & 1)
    return can_go and not board.attackers_mask(not board.turn, king)
