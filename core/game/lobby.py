"""The lobby that a game gets unless it brings its own: join, abort, and expiry."""

from turnkeep.game.context import Context
from turnkeep.refusals import Refused

TIMER = "lobby"
WAIT_MS = 7 * 24 * 3600 * 1000


def open_lobby(ctx: Context) -> None:
    if ctx.status == "open":
        ctx.set_timer(TIMER, WAIT_MS)


def join(_state: object, ctx: Context) -> None:
    """Take a free seat."""
    ctx.take_seat()
    if ctx.status != "open":
        ctx.cancel_timer(TIMER)


def abort(_state: object, ctx: Context) -> None:
    """Call off a match that still waits for players."""
    if ctx.status != "open":
        raise Refused("already_started", "The match has started.")
    ctx.abort()


def expire(_state: object, ctx: Context) -> None:
    ctx.abort()
