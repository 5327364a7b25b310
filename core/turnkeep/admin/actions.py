"""Operators' actions on a running deployment. Each is idempotent, and describes the new state or raises Refused."""

import asyncio
import time
from typing import Literal

from turnkeep.ids import is_id
from turnkeep.matches.archive_index import archived_among, read_forgotten
from turnkeep.moderation.sanctions import Sanctions
from turnkeep.parties.party import is_party_id
from turnkeep.redis import RedisRouter, Unavailable
from turnkeep.refusals import Refused, match_ended, quoted
from turnkeep.runtime import heartbeats
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.dispatcher import Dispatcher
from turnkeep.runtime.mailbox import Envelope
from turnkeep.runtime.seal import is_sealed

ClusterAction = Literal["pause", "resume", "close", "open"]
MatchAction = Literal["abort", "retry"]
PlayerAction = Literal["ban", "unban"]

# Long enough for every gateway to notice: they read the settings and the heartbeats five times a second.
_PROPAGATION_S = 0.5
_SPLIT_WAIT_S = 20
_SPLIT_POLL_S = 0.02

_DONE = {
    "pause": "Every clock is paused, until `turnkeep resume`.",
    "resume": "The clocks are running.",
    "close": "New matches are stopped, until `turnkeep open`.",
    "open": "New matches are taken.",
    "abort": "The match has ended with no result.",
    "retry": "Its worker can run the match.",
    "ban": "The player is banned.",
    "unban": "The player is not banned.",
}


async def on_cluster(router: RedisRouter, deployment: Deployment, action: ClusterAction) -> str:
    if action == "pause" or action == "resume":
        await _set_clocks(router, deployment, action)
    else:
        await deployment.set_closed(router, is_closed=action == "close")
    await asyncio.sleep(_PROPAGATION_S)
    return _DONE[action]


async def _set_clocks(router: RedisRouter, deployment: Deployment, action: Literal["pause", "resume"]) -> None:
    """A partition that is being split refuses, and then its children are told."""
    until_s = time.monotonic() + _SPLIT_WAIT_S
    while True:
        try:
            return await heartbeats.set_clocks(router, deployment.partitions, action)
        except Unavailable as error:
            if not is_sealed(error) or time.monotonic() > until_s:
                raise
        await asyncio.sleep(_SPLIT_POLL_S)
        await deployment.refresh_settings(router)


async def on_match(
    router: RedisRouter, deployment: Deployment, dispatcher: Dispatcher, action: MatchAction, match_id: str
) -> str:
    if await archived_among(router, deployment, [match_id]):
        raise match_ended()
    await dispatcher.open()
    try:
        await dispatcher.send_command(Envelope(action, "", "", "", actor_id=match_id, params=b"{}"))
    except Refused as refusal:
        if refusal.code == "unknown_match" and (await read_forgotten(router, deployment.keys)).ended_ms:
            raise Refused("unknown_match", f"There is no match {match_id}, or it is over and archived.") from None
        raise
    return _DONE[action]


async def on_player(router: RedisRouter, deployment: Deployment, action: PlayerAction, player_id: str) -> str:
    sanctions = Sanctions(router, deployment)
    await (sanctions.ban if action == "ban" else sanctions.unban)(player_id)
    return _DONE[action]


def parse_id(text: str) -> str:
    """Accepts a match's or a player's id, or a URL whose path ends in one."""
    found = text.strip().partition("#")[0].partition("?")[0].rstrip("/").rpartition("/")[2].lower()
    if not is_id(found):
        raise Refused("invalid_request", f"{quoted(text)} is not an id. An id is 16 letters and digits.")
    return found


def parse_chat_id(text: str) -> str:
    """A match's id or a party's."""
    return text.strip().lower() if is_party_id(text.strip().lower()) else parse_id(text)
