"""Who has a socket on which match, for the games that ask: present.lua.

Gateways repeat what they see, and nobody reports a departure. So a dead gateway, a second tab and a
quick reconnection all need no special care.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from turnkeep import limits
from turnkeep.store import scripts
from turnkeep.store.cluster import Cluster
from turnkeep.store.keys import Partition
from turnkeep.store.link import Link


async def note_presence(
    link: Link, cluster: Cluster, how: Literal["seen", "expected", "away"], seats: Iterable[tuple[str, str]]
) -> None:
    """Each seat is a match and a player."""
    noted: defaultdict[Partition, list[str]] = defaultdict(list)
    for match_id, player in seats:
        noted[cluster.partition_of(match_id)] += match_id, player
    await link.call_all([scripts.PRESENT(each.script_keys, how, limits.AWAY_AFTER_MS, *noted[each]) for each in noted])


async def keep_ticket(link: Link, cluster: Cluster, pool: str, player: str) -> None:
    keys = cluster.partition_of(pool).script_keys
    await link.call(scripts.PRESENT(keys, "kept", limits.TICKET_UNATTENDED_MS, pool, player))
