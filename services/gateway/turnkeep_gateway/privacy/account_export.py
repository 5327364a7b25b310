"""Collects all that is stored about one player. Each part is bounded, and none has a password, a token or a digest."""

import asyncio
from dataclasses import asdict
from typing import Any

import msgspec
import orjson
from pydantic import BaseModel, Field

from turnkeep import limits
from turnkeep.accounts.blocks import Blocks
from turnkeep.accounts.identities import Identities
from turnkeep.accounts.players import Player, Players
from turnkeep.accounts.sanctions import decode_sanction
from turnkeep.accounts.session_keys import SessionKeys
from turnkeep.accounts.sessions import Sessions
from turnkeep.engine.catalog import Catalog
from turnkeep.erasure.chat_rooms import lines_of
from turnkeep.mail.addresses import EmailAddresses
from turnkeep.matches.archive import Archive
from turnkeep.matches.lists import Lists
from turnkeep.matchmaking.tickets import Tickets
from turnkeep.messaging.notices import inbox_of, newest_notices
from turnkeep.moderation.reports import Reports
from turnkeep.notifications.addresses import AddressBook
from turnkeep.parties.store import Parties
from turnkeep.player_data.documents import decode_document
from turnkeep.redis import RedisRouter
from turnkeep.refusals import invalid_token
from turnkeep.runtime.deployment import Deployment
from turnkeep.tournaments.store import Tournaments
from turnkeep_gateway.ratings.service import Ladders

Fields = dict[str, Any]


class AccountExport(BaseModel):
    exported_ms: int
    player: Fields
    identities: list[Fields]
    sessions: list[Fields]
    session_keys: list[Fields]
    matches: list[Fields] = Field(description="Oldest first, private ones too. Each is read at its `path`.")
    next_offset: int | None = Field(description="If there are more matches, the `offset` that gives them.")
    ratings: list[Fields] = Field(description="For each ladder that they have played on, with its `past_seasons`.")
    data: list[Fields] = Field(description="Player data. A document that only the server may read has no `value`.")
    chat: list[Fields] = Field(description="Their own lines, each with the match or the party that it is `in`.")
    blocks: list[str] = Field(description="The players whom they have blocked, and not those who blocked them.")
    aborts: list[Fields] = Field(description="The recent aborts that count against them.")
    reports: list[Fields] = Field(description="Those that they made.")
    mute: Fields | None
    notices: list[Fields]
    notifications: Fields = Field(description="Their `settings`, and the `addresses` that they are notified at.")
    ticket: Fields | None
    party: Fields | None
    tournaments: list[Fields] = Field(description="Those that they created or entered, newest first.")


class AccountExporter:
    def __init__(
        self, router: RedisRouter, deployment: Deployment, catalog: Catalog, ladders: Ladders, archive: Archive | None
    ) -> None:
        self._archive = archive
        self._router = router
        self._deployment = deployment
        self._keys = deployment.keys
        self._catalog = catalog
        self._ladders = ladders

    async def export(self, player: Player, offset: int) -> AccountExport:
        router, keys, most = self._router, self._keys, limits.EXPORT_MATCHES
        matches = await self._matches(player.id, offset, most + 1)
        notices = await newest_notices(router, inbox_of(keys.player(player.id)), 0, limits.KEPT_NOTICES)
        mute = await router.call(("HGET", keys.player(player.id).key("profile"), "muted"))
        return AccountExport(
            exported_ms=self._deployment.now_ms(),
            player=await self._profile(player),
            identities=[
                _without(msgspec.structs.asdict(identity), "link")
                for identity in await Identities(router, keys).entries(player.id)
            ],
            sessions=[
                {"id": session.id, **_without(asdict(session), "digest")}
                for session in await Sessions(router, keys).seen_by(player)
            ],
            session_keys=[_without(asdict(key), "digest") for key in await SessionKeys(router, keys).all_of(player.id)],
            matches=matches[:most],
            next_offset=offset + most if len(matches) > most else None,
            ratings=await self._ratings(player.id),
            data=await self._data(player.id),
            chat=await lines_of(router, keys, player.id),
            blocks=await Blocks(router, keys).of(player.id),
            aborts=[
                {"match": match, "at_ms": at_ms} for match, at_ms in await self._scored(player.id, "aborts", 0, -1)
            ],
            reports=await Reports(router, self._deployment).filed_by(player.id),
            mute=msgspec.to_builtins(decode_sanction(mute)),
            notices=[notice.as_json() for notice in notices],
            notifications=await self._notifications(player.id),
            ticket=await self._ticket(player.id),
            party=await self._party(player.id),
            tournaments=await self._tournaments(player.id),
        )

    async def _profile(self, player: Player) -> Fields:
        players = Players(self._router, self._keys)
        if (profile := (await players.profiles([player.id])).get(player.id)) is None:
            raise invalid_token()
        email = await EmailAddresses(self._router, self._keys).of(player.id)
        return {
            "id": profile.id,
            "name": profile.name,
            "guest": player.is_guest,
            "has_password": profile.signs_in,
            "is_bot": profile.is_bot,
            "external_id": (await players.external_ids([player.id])).get(player.id),
            "unconfirmed_email": (email and email.unconfirmed) or None,
        }

    async def _matches(self, player: str, offset: int, count: int) -> list[Fields]:
        listed = await Lists(self._router, self._keys, self._archive).oldest_of(player, offset, count)
        return [{"id": match, "joined_ms": at_ms, "path": f"/v1/matches/{match}"} for at_ms, match in listed]

    async def _scored(self, player: str, name: str, first: int, last: int) -> list[tuple[str, int]]:
        flat = await self._router.call(("ZRANGE", self._keys.player(player).key(name), first, last, "WITHSCORES"))
        return [(member.decode(), int(float(score))) for member, score in zip(flat[::2], flat[1::2], strict=True)]

    async def _ratings(self, player: str) -> list[Fields]:
        ladders, ratings = self._ladders, []
        for ladder in await ladders.played_by(player):
            store, page = ladders.store(ladder), (player, 0, limits.KEPT_RATINGS)
            seasons = (await store.seasons()).current, *await store.past_seasons_of(player)
            now, *past = [{"season": one, **dict(await ladders.standing(ladder, player, one))} for one in seasons]
            lists = {"history": await store.history(*page), "uncounted": await store.uncounted(*page)}
            ratings.append({"ladder": ladder, **now, "past_seasons": past, **lists})
        return ratings

    async def _data(self, player: str) -> list[Fields]:
        flat = await self._router.call(("HGETALL", self._keys.player(player).key("data")))
        documents = []
        for field, stored in sorted(zip(flat[::2], flat[1::2], strict=True)):
            game, _, name = field.decode().partition(" ")
            if name:
                document = msgspec.structs.asdict(decode_document(stored))
                shown = document if self._may_read(game, name) else _without(document, "value")
                documents.append({"game": game, "document": name, **shown})
        return documents

    def _may_read(self, game: str, name: str) -> bool:
        """A document that no game here declares may have been the server's secret."""
        declared = self._catalog.newest(game).player_data.get(name) if game in self._catalog.names else None
        return declared is not None and declared.read != "server"

    async def _notifications(self, player: str) -> Fields:
        reach = await AddressBook(self._router, self._keys).read(player)
        addresses = [{"channel": address.channel, **address.without_secrets()} for address in reach.addresses]
        return {"settings": reach.settings, "addresses": addresses}

    async def _ticket(self, player: str) -> Fields | None:
        if (held := await Tickets(self._router, self._keys).waiting(player)) is None:
            return None
        ticket = held.ticket
        # A party's ticket has its other members' options too.
        options = orjson.loads(ticket.options) if ticket.player == player else {}
        own = options | (ticket.personal or {}).get(player, {})
        return {"id": ticket.id, "game": ticket.game, "issued_ms": ticket.issued_ms, "options": own}

    async def _party(self, player: str) -> Fields | None:
        if (party := await Parties(self._router, self._deployment).of_player(player)) is None:
            return None
        return {"id": party.id, "is_leader": party.leader == player, "options": party.members[player].options}

    async def _tournaments(self, player: str) -> list[Fields]:
        store, found = Tournaments(self._router, self._deployment, self._archive), []
        for offset in range(0, limits.TOURNAMENTS_ON_PROFILE, limits.PAGE_ITEMS):
            if not (page := await store.of_player(player, offset, limits.PAGE_ITEMS)):
                break
            standings = await asyncio.gather(*(store.standing_of(tournament.id, player) for tournament in page))
            options = await asyncio.gather(*(store.options_of(tournament.id, [player]) for tournament in page))
            found += [
                {
                    "id": tournament.id,
                    "name": tournament.terms.name,
                    "is_creator": tournament.creator == player,
                    "rank": standing and standing.rank,
                    "points": standing and standing.entrant.points,
                    "options": own.get(player),
                }
                for tournament, standing, own in zip(page, standings, options, strict=True)
            ]
        return found


def _without(fields: Fields, name: str) -> Fields:
    return {other: value for other, value in fields.items() if other != name}
