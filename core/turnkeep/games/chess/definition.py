"""The rules that every version of chess shares, gathered into a Game."""

from typing import Any

import chess

from turnkeep.game import Game
from turnkeep.games.chess import absence, commands
from turnkeep.games.chess.bot import LEVELS, think
from turnkeep.games.chess.clock import FLAG
from turnkeep.games.chess.fair_terms import check_terms
from turnkeep.games.chess.flow import GRACE
from turnkeep.games.chess.no_shows import ABANDONED
from turnkeep.games.chess.params import ChessOptions, ClaimParams, MoveParams, PresenceParams
from turnkeep.games.chess.pgn import write_pgn
from turnkeep.games.chess.state import Chess
from turnkeep.games.chess.view import changed_by_move, is_plain_play, view


def define(version: int, state: type[Chess], options: type[ChessOptions]) -> Game[Any]:
    game = Game(
        "chess",
        version=version,
        state=state,
        seats=2,
        options=options,
        rules={"variants": ["standard", "chess960", "king-capture"], "starting_fen": chess.STARTING_FEN},
        events={},
        lobby=False,
        verify_state=False,
        # A move and its reply. Three frames would be larger than a snapshot.
        stored_frames=2,
    )
    game.terms(check_terms)
    game.setup(commands.setup)
    game.update(commands.start_when_ready)
    game.rematch(commands.swap_colors)
    game.forfeit(commands.forfeit)
    game.view(view)
    game.patch("move", when=is_plain_play)(changed_by_move)
    game.export("pgn", media_type="application/x-chess-pgn")(write_pgn)

    game.command(anyone=True, while_open=True)(commands.join)
    game.command(writes=["player.ready"], while_open=True)(commands.ready)
    game.command(params=MoveParams)(commands.move)
    game.command()(commands.resign)
    game.command(while_open=True)(commands.abort)
    game.command()(commands.offer_draw)
    game.command()(commands.accept_draw)
    game.command()(commands.decline_draw)
    game.command(params=ClaimParams)(commands.claim_draw)
    game.command()(commands.offer_takeback)
    game.command()(commands.accept_takeback)
    game.command()(commands.decline_takeback)
    game.command(params=PresenceParams, server_only=True)(absence.report_presence)
    game.command()(absence.claim_victory)

    game.timer(GRACE)(absence.grace_ends)
    game.timer(FLAG)(commands.flag_falls)
    game.timer(ABANDONED)(commands.abandon)
    for number, level in LEVELS.items():
        game.bot(level.name, level=number)(think)
    return game
