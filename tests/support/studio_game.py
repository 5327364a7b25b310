"""A game as a studio would run it: made by its server, with a secret set-up, turns all at once, and absences."""

from dataclasses import dataclass, field
from typing import Annotated

from turnkeep.game import Game, Params, Secret, places_by


@dataclass
class Quiz:
    answer: Annotated[int, Secret]
    guesses: Annotated[dict[int, int], Secret] = field(default_factory=dict)
    heard: list[str] = field(default_factory=list)


class Number(Params):
    number: int


game = Game("quiz", state=Quiz, seats=3, secret_setup=Number, clients_create=False)


@game.setup
def setup(options, ctx):
    return Quiz(ctx.secret_setup.number)


@game.start
def start(quiz, ctx):
    ctx.give_turn(0, 1, 2)


@game.command(params=Number, turn=True)
def guess(quiz, ctx, params):
    quiz.guesses[ctx.seat] = params.number
    ctx.end_turn()


@game.command(server_only=True)
def hurry(quiz, ctx):
    quiz.heard.append("hurry")


@game.update
def judge(quiz, ctx):
    if not ctx.to_move:
        ctx.finish(places_by(-abs(quiz.guesses[seat] - quiz.answer) for seat in range(3)), reason="closest")


@game.away
def away(quiz, ctx):
    quiz.heard.append(f"away {ctx.seat}")


@game.back
def back(quiz, ctx):
    quiz.heard.append(f"back {ctx.seat}")


@game.view
def view(quiz, table):
    return {"to_move": table.to_move, "heard": quiz.heard, "away": [table.is_away(seat) for seat in range(3)]}
