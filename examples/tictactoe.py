"""Tic-tac-toe. Serve it with `turnkeep up --game examples/tictactoe.py`."""

from dataclasses import dataclass, field

from pydantic import Field

from turnkeep.game import Context, Game, Params, Refused, Table

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


@dataclass
class Grid:
    cells: list[int | None] = field(default_factory=lambda: [None] * 9)
    turn: int = 0


class Mark(Params):
    cell: int = Field(ge=0, le=8)


game = Game("tictactoe", state=Grid, seats=2)


@game.command(params=Mark)
def mark(grid: Grid, ctx: Context, params: Mark) -> None:
    """Mark a free cell. They are numbered in reading order."""
    if ctx.seat != grid.turn:
        raise Refused("not_your_turn", "It is the other player's turn.")
    if grid.cells[params.cell] is not None:
        raise Refused("cell_taken", f"Cell {params.cell} is already marked.")
    grid.cells[params.cell] = ctx.seat
    grid.turn = 1 - ctx.seat
    if any(all(grid.cells[cell] == ctx.seat for cell in line) for line in LINES):
        ctx.finish([1, 2] if ctx.seat == 0 else [2, 1])
    elif None not in grid.cells:
        ctx.finish([1, 1])


@game.view
def view(grid: Grid, table: Table) -> dict[str, object]:
    return {"cells": grid.cells, "turn": grid.turn if table.status == "running" else None}
