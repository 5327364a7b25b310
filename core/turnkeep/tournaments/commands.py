"""The commands that a tournament's actor takes. rules.py applies them, and each is safe to repeat."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from turnkeep import limits
from turnkeep.redis import Partition, RedisRouter, Unavailable
from turnkeep.refusals import Refused, quoted
from turnkeep.runtime import mailbox
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.events import FixtureEnded
from turnkeep.runtime.mailbox import ActorKind, Envelope
from turnkeep.tournaments.format import End, Table
from turnkeep.tournaments.model import ID_PREFIX, Terms


class _Command(Struct, tag=str.lower):
    pass


class Create(_Command):
    terms: Terms
    digest: str
    invited: list[str] = []
    # Those of them who get no notice, because of a block.
    blocked: list[str] = []


class Join(_Command):
    """Enters the sender, or brings their entry back."""

    # The sender first. Empty if they only return.
    players: tuple[str, ...] = ()
    rating: int = 0
    # Personal options, by player.
    options: dict[str, dict[str, Any]] = {}


class Leave(_Command):
    if_open: bool = False


class Withdraw(_Command):
    """The sender was banned or erased."""

    is_for_good: bool = False
    is_erased: bool = False


class Start(_Command):
    pass


class Cancel(_Command):
    pass


class Invite(_Command):
    players: list[str]
    # As in Create.
    blocked: list[str] = []


class Remove(_Command):
    entrant: str


class Correct(_Command):
    number: int
    # Any one of its entrants, whose history has it.
    entrant: str
    places: list[int] | None
    # The pairing's, as the sender saw it. Without it, only a first correction is taken.
    revision: int | None = None


class Results(_Command):
    ended: list[FixtureEnded]


class Checked(_Command):
    """Answers a FixturesDue, after the results that it found. A match that could not be created has a void one."""

    # No match below this number is still being created.
    up_to: int
    is_last: bool


class Planned(_Command):
    """Answers a RoundDue."""

    plan: int
    tables: list[Table] = []
    end: End | None = None
    tiebreaks: dict[str, tuple[float, ...]] = {}


Command = Create | Join | Leave | Withdraw | Start | Cancel | Invite | Remove | Correct | Results | Checked | Planned


def unknown_tournament(tournament_id: str) -> Refused:
    return Refused("unknown_tournament", f"There is no tournament {quoted(tournament_id)}.")


def unknown_pairing(number: int) -> Refused:
    return Refused("unknown_pairing", f"number: this tournament counts no match {number}.")


TOURNAMENT = ActorKind(
    id_prefix=ID_PREFIX,
    created_by=("create",),
    mailbox_limit=limits.WAITING_PER_TOURNAMENT,
    full_detail=f"Too many requests wait for this tournament: {limits.WAITING_PER_TOURNAMENT} at most.",
    refuse_unknown=unknown_tournament,
)


def envelope_for(tournament_id: str, sender: str, command: Command) -> Envelope:
    kind, params = str(command.__struct_config__.tag), msgspec.json.encode(command)
    return Envelope(kind, "", sender, "", actor_id=tournament_id, actor_kind=TOURNAMENT, params=params)


async def queue(router: RedisRouter, deployment: Deployment, envelopes: Iterable[Envelope]) -> None:
    """Waits for no worker. It raises unless every envelope is queued, or its tournament does not exist."""
    by_partition: defaultdict[Partition, list[Envelope]] = defaultdict(list)
    for envelope in envelopes:
        by_partition[deployment.partition_of(envelope.actor_id)].append(envelope)
    for _, refusal in await mailbox.submit(router, by_partition):
        if refusal.code != "unknown_tournament":
            raise refusal if isinstance(refusal, Unavailable) else Unavailable(refusal.detail)
