"""Who may challenge, invite or join whom: blocks, bans, and the limits on challenges that nobody has accepted."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Collection, Iterable

from turnkeep.accounts.blocks import Blocks
from turnkeep.accounts.players import Players
from turnkeep.engine.catalog import Catalog
from turnkeep.game.bots import is_bot
from turnkeep.matchmaking.challenges import Challenges
from turnkeep.parties.party import is_party_id
from turnkeep.parties.store import Parties
from turnkeep.redis import RedisRouter, Unavailable
from turnkeep.refusals import Refused
from turnkeep.runtime.deployment import Deployment
from turnkeep_gateway.matches.reader import Reader


class Contacts:
    def __init__(
        self, router: RedisRouter, deployment: Deployment, catalog: Catalog, reader: Reader, *, has_quotas: bool
    ) -> None:
        self.blocks = Blocks(router, deployment.keys)
        # The commands, of any game, that could give their sender a seat.
        self.joining_commands = {
            name for game in catalog for name, its in game.commands.items() if its.anyone and its.while_open
        } - {"decline"}
        self._challenges = Challenges(router, deployment.keys)
        self._parties = Parties(router, deployment)
        self._players = Players(router, deployment.keys)
        self._reader = reader
        self._has_quotas = has_quotas

    async def check_join(self, player: str, match_id: str) -> None:
        record = await self._reader.recent_record(match_id)
        if record and record.status == "open" and player not in record.seats:
            await self.blocks.check(player, filter(None, record.seats), "A block keeps you out of this match.")

    @contextlib.asynccontextmanager
    async def inviting(
        self, sender: str, players: Iterable[str | None], place: str, request_id: str = ""
    ) -> AsyncIterator[None]:
        """Surrounds the sending of a challenge or an invitation to `place`, which is a match or a party."""
        recipients = sorted({player for player in players if player and player != sender and not is_bot(player)})
        subject, is_counted = f"{place} {request_id}", False
        try:
            await self.blocks.check(sender, recipients, "A block keeps you from challenging or inviting that player.")
            if recipients and (banned := await self._players.banned_among(recipients)):
                # Not `banned`, which tells a client that its own player is.
                raise Refused("player_banned", f"Player {banned[0]} is banned, and cannot play.")
            is_counted = self._has_quotas and bool(recipients) and await self._count(sender, recipients, subject)
        except Refused:
            # A repeat of a request that succeeded must succeed again.
            if not await self._reader.recent_record(place):
                raise
        try:
            yield
        except Refused as refusal:
            if is_counted and refusal.code != "unavailable":
                with contextlib.suppress(Unavailable):
                    await self._challenges.forget(sender, [(recipient, subject) for recipient in recipients])
            raise

    async def _count(self, sender: str, recipients: list[str], subject: str) -> bool:
        """Which challenges were accepted is looked up only at the limit, so that accepting costs nothing."""
        try:
            return await self._challenges.count(sender, recipients, subject)
        except Refused as refusal:
            if refusal.code != "too_many_challenges":
                raise
        sent = await self._challenges.sent_by(sender)
        places = [*dict.fromkeys(its_subject.split()[0] for _, its_subject in sent)]
        present = dict(zip(places, await asyncio.gather(*map(self._players_in, places)), strict=True))
        await self._challenges.forget(sender, [one for one in sent if one[0] in present[one[1].split()[0]]])
        return await self._challenges.count(sender, recipients, subject)

    async def _players_in(self, place: str) -> Collection[str | None]:
        if is_party_id(place):
            party = await self._parties.find(place)
            return party.members if party else ()
        record = await self._reader.recent_record(place)
        return record.seats if record else ()
