"""Lets one worker at a time rate the results that all workers have for a ladder.

Of the drafts that are read at the same time, only one can be stored, so workers that each wrote their own would mostly
retry. The queue only saves that work. A result stays in its outbox until the ladder has it, and rate.lua still checks
every write, so the queue and the turn may be lost at any time.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Sequence

import msgspec

from turnkeep.engine.stored_types import RATED_RESULT
from turnkeep.ratings.draft import RESULTS_PER_WRITE
from turnkeep.redis import RedisRouter, Script, Slot
from turnkeep.runtime.events import Result

TAKE_TURN = Script("ratings/take_turn")
END_TURN = Script("ratings/end_turn")

_TURN_MS = 1000
_PAUSE_MS = 250
_QUEUE_TTL_MS = 10_000
_POLL_S = 0.05

Rate = Callable[[Sequence[Result]], Awaitable[None]]


async def rate_in_turn(router: RedisRouter, ladder: Slot, results: Sequence[Result], rate: Rate) -> None:
    """Returns once up to RESULTS_PER_WRITE results have left the queue. That does not prove that they are counted."""
    keys, token = (*ladder.guarded("queue"), ladder.key("turn")), secrets.token_hex(8)
    own = sorted((result.at_ms, RATED_RESULT.encode(msgspec.to_builtins(result))) for result in results)
    terms = token, _TURN_MS, _QUEUE_TTL_MS, RESULTS_PER_WRITE, own[-1][1]
    new = [word for pair in own for word in pair]
    while (turn := await router.call(TAKE_TURN(keys, *terms, *new), durable=False)) is not None:
        new = []
        if not turn:
            await asyncio.sleep(_POLL_S)
            continue
        try:
            await rate([msgspec.convert(RATED_RESULT.decode(stored), Result) for stored in turn])
        finally:
            # Also after a failure: each worker then tries its own, and a bad result holds up only its outbox.
            await router.call(END_TURN(keys, token, *turn), durable=False)
        if own[-1][1] in turn:
            return


async def pause_rating(router: RedisRouter, ladder: Slot) -> None:
    """Takes the turn for a moment, for a writer that could not otherwise get between the writes of a busy ladder."""
    await router.call(("SET", ladder.key("turn"), "paused", "PX", _PAUSE_MS), durable=False)
