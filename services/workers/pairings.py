"""Carries out what pools have decided. Each step may be repeated: a pairing's match has one id."""

from collections import defaultdict
from collections.abc import Sequence

import orjson

from turnkeep.engine.facts import Fact, Paired, Withdrawn
from turnkeep.engine.formats import Arrangement
from turnkeep.game.record import SERVER
from turnkeep.jsontext import canonical
from turnkeep.store import mailboxes
from turnkeep.store.cluster import Cluster
from turnkeep.store.endpoint import Unavailable
from turnkeep.store.keys import Partition
from turnkeep.store.link import Link
from turnkeep.store.mailboxes import Parcel
from turnkeep.store.messages import Mail
from turnkeep.store.tickets import Settlement, Tickets


async def carry_out(link: Link, cluster: Cluster, facts: Sequence[Fact]) -> None:
    parcels: defaultdict[Partition, list[Parcel]] = defaultdict(list)
    settlements = []
    for fact in facts:
        if isinstance(fact, Paired):
            parcels[cluster.partition_of(fact.match)].append(_creation(fact))
            settlements += [Settlement(*each, "paired", fact.match) for each in fact.tickets.items()]
        elif isinstance(fact, Withdrawn):
            settlements.append(Settlement(fact.player, fact.ticket, fact.status))
    # The match comes first, so that whoever is told of it finds it, or at least its mail.
    for _, refusal in await mailboxes.submit(link, parcels):
        raise refusal if isinstance(refusal, Unavailable) else Unavailable(refusal.detail)
    await Tickets(link, cluster.keys).settle(settlements)


def _creation(paired: Paired) -> Parcel:
    players, options = list(paired.tickets), orjson.loads(paired.options)
    mail = Mail("create", paired.game, SERVER, "", "pairing", version=paired.version)
    if paired.is_challenge:
        mail.player, options["opponent"] = players
    else:
        mail.arrangement = Arrangement(players, {})
    return Parcel(paired.match, mail, canonical(options))
