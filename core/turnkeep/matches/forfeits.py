"""Takes a player out of their unfinished matches, after a ban or an erasure. The engine decides what that does."""

from collections import defaultdict
from collections.abc import Callable

from turnkeep.engine.formats import decode_record
from turnkeep.engine.stored_types import ENVELOPE, LOG_ENTRY
from turnkeep.game.record import Record
from turnkeep.redis import Partition, RedisRouter, StorageFault, Unavailable
from turnkeep.refusals import Refused
from turnkeep.runtime import mailbox
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.mailbox import Envelope
from turnkeep.runtime.seal import unless_sealed

_PAGE = 200


async def forfeit_matches(
    router: RedisRouter, deployment: Deployment, player: str, spares: Callable[[Record], bool] = lambda _: False
) -> int:
    """Queues a forfeit in each match where the player still holds a seat, and returns how many those are.

    It waits for no worker, and is safe to repeat. If a match cannot be reached, it raises after doing the others.
    """
    LOG_ENTRY.require(2)
    ENVELOPE.require(2)
    key, held, start = deployment.keys.player(player).key("matches"), 0, 0
    failures: list[Refused] = []
    while listed := [member.decode() for member in await router.call(("ZRANGE", key, start, start + _PAGE - 1, "REV"))]:
        heads = [("HGET", deployment.partition_of(match).key(f"match:{match}"), "record") for match in listed]
        envelopes: defaultdict[Partition, list[Envelope]] = defaultdict(list)
        for match, stored in zip(listed, await router.try_all([*map(unless_sealed, heads)]), strict=True):
            if isinstance(stored, Unavailable):
                failures.append(stored)
            elif (record := _undamaged(stored)) and record.seats_held_by(player) and not spares(record):
                envelopes[deployment.partition_of(match)].append(_envelope(player, match))
                held += 1
        failures += (refusal for _, refusal in await mailbox.submit(router, envelopes))
        start += _PAGE
    for failure in failures:
        # Trying again would not mend a damaged key.
        if not isinstance(failure, StorageFault):
            raise failure
    return held


async def forfeit_match(router: RedisRouter, deployment: Deployment, player: str, match: str) -> None:
    """Queues a forfeit in one match, which need not be in the player's list."""
    LOG_ENTRY.require(2)
    ENVELOPE.require(2)
    for _, refusal in await mailbox.submit(router, {deployment.partition_of(match): [_envelope(player, match)]}):
        raise refusal


def _envelope(player: str, match: str) -> Envelope:
    return Envelope("forfeit", "", player, "", actor_id=match, params=b"{}")


def _undamaged(stored: bytes | None) -> Record | None:
    try:
        return decode_record(stored) if stored else None
    except ValueError:
        return None
