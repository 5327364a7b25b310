"""A game whose own `leave` frees a seat before the start, and concedes after it."""

from dataclasses import dataclass

from turnkeep.game import Game, places_by


@dataclass
class State:
    pass


game = Game("walkout", state=State, seats=range(2, 5))
game.setup(lambda options, ctx: State())
game.view(lambda state, table: {})


@game.command(while_open=True)
def leave(state, ctx):
    if ctx.status == "open":
        ctx.free_seat(ctx.seat)
    else:
        ctx.finish(places_by(seat != ctx.seat for seat in range(len(ctx.seats))))
