"""A short, timed, rated game, in which a lost, doubled or misplaced command changes what everyone sees."""

from dataclasses import dataclass, field

from turnkeep.game import Game, Options, Params, places_by

MOVE_MS = 2000


@dataclass
class Duel:
    moves_left: int
    scores: list[int] = field(default_factory=lambda: [0, 0])
    words: list[str] = field(default_factory=list)


class Length(Options):
    moves: int


class Word(Params):
    word: str


game = Game("duel", state=Duel, seats=2, options=Length)


@game.setup
def setup(options, ctx):
    return Duel(options.moves)


@game.start
def start(duel, ctx):
    ctx.set_timer("flag", MOVE_MS)


@game.command(params=Word, turn=True)
def move(duel, ctx, params):
    duel.words.append(params.word)
    duel.scores[ctx.seat] += ctx.random.roll(1000)
    duel.moves_left -= 1
    if duel.moves_left:
        ctx.next_turn()
        ctx.set_timer("flag", MOVE_MS)
    else:
        ctx.finish(places_by(duel.scores))


@game.command(params=Word)
def say(duel, ctx, params):
    """The rules take it at any time, so only its id keeps it from counting twice."""
    duel.words.append(params.word)


@game.timer("flag")
def flag(duel, ctx):
    ctx.finish(places_by([seat not in ctx.to_move for seat in (0, 1)]), reason="time")


@game.view
def view(duel, table):
    return {"words": duel.words, "to_move": list(table.to_move), "flag_ms": table.deadline_ms("flag")}


@game.private_view
def private_view(duel, table, seat):
    return {"score": duel.scores[seat]}
