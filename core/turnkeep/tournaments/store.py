"""Reads tournaments, and keeps the lists of them. All else is written by a tournament's own commit."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

import msgspec

from turnkeep import limits
from turnkeep.engine.stored_types import TOURNAMENT
from turnkeep.game.record import Record
from turnkeep.matches.archive import Archive
from turnkeep.redis import Argument, Call, RedisRouter, Script
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.seal import unless_sealed
from turnkeep.tournaments.archived import Copy, open_copy
from turnkeep.tournaments.commands import Withdraw, envelope_for, queue, unknown_tournament
from turnkeep.tournaments.forgotten import SCORES_PER_STATUS, Forgotten, Head, list_key, own_list_key
from turnkeep.tournaments.model import (
    Action,
    Entrant,
    Pairing,
    Status,
    Tournament,
    is_tournament_id,
    match_id_of,
    standing_key,
)
from turnkeep.tournaments.state import decode_entrant, decode_pairing, is_entrant

READ_STANDINGS = Script("tournaments/read_standings")

PAGE = 250

_POLL_MATCHES_EVERY_S = 0.03
_TRIMMED_AT_ONCE = 10


class Standing(NamedTuple):
    rank: int
    entrant: Entrant


def score_of(tournament: Tournament) -> int:
    at_ms = tournament.ended_ms or tournament.started_ms or tournament.terms.starts_ms or tournament.created_ms
    return get_args(Status).index(tournament.status) * SCORES_PER_STATUS + at_ms


class Tournaments:
    def __init__(self, router: RedisRouter, deployment: Deployment, archive: Archive | None = None) -> None:
        """The archive is needed only for tournaments that have ended."""
        self._archive = archive
        self._forgotten = Forgotten(router, deployment.keys, archive)
        self._router = router
        self._deployment = deployment

    def key(self, name: str, tournament_id: str) -> str:
        return self._deployment.partition_of(tournament_id).key(f"{name}:{tournament_id}")

    def channel(self, tournament_id: str) -> str:
        return self._deployment.partition_of(tournament_id).feed_channel(tournament_id)

    async def find(self, tournament_id: str) -> Tournament | None:
        """In Redis alone, for callers that must go on while the archive is down."""
        return next(iter(await self._find_all([tournament_id])), None) if is_tournament_id(tournament_id) else None

    async def find_anywhere(self, tournament_id: str) -> Tournament | None:
        return next(iter(await self._read_all([tournament_id])), None) if is_tournament_id(tournament_id) else None

    async def read(self, tournament_id: str) -> Tournament:
        if (tournament := await self.find_anywhere(tournament_id)) is None:
            raise unknown_tournament(tournament_id)
        return tournament

    async def name_for(self, record: Record) -> str | None:
        """That of the tournament which paired this match, if one did."""
        tournament = await self.find_anywhere(record.fixture.tournament) if record.fixture else None
        return tournament.terms.name if tournament else None

    async def listed(
        self, status: Status, game: str | None = None, offset: int = 0, limit: int = limits.PAGE_ITEMS
    ) -> list[Tournament]:
        """The open ones by their start, and the others newest first."""
        low = get_args(Status).index(status) * SCORES_PER_STATUS
        if status == "ended":
            return await self._read_all(await self._forgotten.ended(game, low, offset, limit))
        high = low + SCORES_PER_STATUS - 1
        span = (low, high, "BYSCORE") if status == "open" else (high, low, "BYSCORE", "REV")
        ids = await self._router.call(("ZRANGE", list_key(self._deployment.keys, game), *span, "LIMIT", offset, limit))
        return await self._find_all([*map(bytes.decode, ids)])

    async def put_in_lists(self, tournament: Tournament) -> None:
        if not tournament.terms.private:
            lists = [list_key(self._deployment.keys, game) for game in (None, tournament.terms.game)]
            await self._router.call_all([("ZADD", key, "GT", score_of(tournament), tournament.id) for key in lists])

    async def of_player(self, player: str, offset: int = 0, limit: int = limits.PAGE_ITEMS) -> list[Tournament]:
        """Those that they created or asked to enter, newest first."""
        return await self._read_all(await self._forgotten.of_player(player, offset, limit))

    async def note_players(self, tournament_id: str, players: Sequence[str]) -> None:
        """Call it before the command that involves them, so that a ban or an erasure cannot miss the tournament."""
        keys, now_ms = map(self._own_key, players), self._deployment.now_ms()
        await self._router.call_all([("ZADD", key, "NX", now_ms, tournament_id) for key in keys])
        await asyncio.gather(*map(self._trim_list_of, players))

    async def _trim_list_of(self, player: str) -> None:
        """Of those too old to be shown, it keeps the ones that a ban or an erasure must still find."""
        old = await self._ids_of(player, limits.TOURNAMENTS_ON_PROFILE, _TRIMMED_AT_ONCE)
        kept = {each.id for each in await self._find_all(old) if each.status != "ended" or each.creator == player}
        if ids := [each for each in old if each not in kept]:
            await self._router.call(("ZREM", self._own_key(player), *ids))

    async def forget_player(self, tournament_id: str, player: str) -> None:
        await self._router.call(("ZREM", self._own_key(player), tournament_id))

    async def withdraw(self, player: str, command: Withdraw) -> None:
        """Takes a banned or erased player out of all their tournaments. It waits for no worker."""
        offset = 0
        while ids := await self._ids_of(player, offset, PAGE):
            affected = [
                tournament.id
                for tournament in await self._find_all(ids)
                if tournament.status != "ended" or (command.is_erased and tournament.creator == player)
            ]
            await queue(self._router, self._deployment, (envelope_for(each, player, command) for each in affected))
            offset += PAGE

    async def standings(self, tournament_id: str, offset: int = 0, limit: int = limits.PAGE_ITEMS) -> list[Standing]:
        keys = self.key("standings", tournament_id), self.key("entrants", tournament_id)
        flat = await self._read(tournament_id, READ_STANDINGS(keys, offset, offset + limit - 1))
        if isinstance(copy := flat, Copy):
            members = filter(None, await copy.get("standings", range(offset, offset + limit)))
            ids = [member.decode().rpartition(" ")[2] for member in members]
            rows = zip(await copy.get("ranks", ids), await copy.get("entrants", ids), strict=True)
            return [Standing(int(rank), decode_entrant(stored)) for rank, stored in rows if rank and stored]
        return [Standing(rank, decode_entrant(stored)) for rank, stored in zip(flat[::2], flat[1::2], strict=True)]

    async def entrant_of(self, tournament_id: str, player: str) -> Entrant | None:
        (stored,) = await self._fields(tournament_id, "entrants", [player])
        if stored and not is_entrant(stored):
            (stored,) = await self._fields(tournament_id, "entrants", [stored.decode()])
        return decode_entrant(stored) if stored and is_entrant(stored) else None

    async def standing_of(self, tournament_id: str, player: str) -> Standing | None:
        if (entrant := await self.entrant_of(tournament_id, player)) is None:
            return None
        score = standing_key(entrant).partition(" ")[0]
        ahead = await self._read(tournament_id, ("ZLEXCOUNT", self.key("standings", tournament_id), "-", f"({score}"))
        if isinstance(ahead, Copy):
            (rank,) = await ahead.get("ranks", [entrant.id])
            return Standing(int(rank), entrant) if rank else None
        return Standing(ahead + 1, entrant)

    async def entrants(self, tournament_id: str) -> list[Entrant]:
        """All of them, best seed first."""
        key, found, cursor = self.key("entrants", tournament_id), dict[str, Entrant](), None
        while cursor != b"0":
            reply = await self._read(tournament_id, ("HSCAN", key, cursor or 0, "COUNT", PAGE))
            if isinstance(reply, Copy):
                cursor, stored = b"0", [value async for page in reply.pages("entrants") for value in page.values()]
            else:
                cursor, stored = reply[0], reply[1][1::2]
            found |= {entrant.id: entrant for entrant in map(decode_entrant, filter(is_entrant, stored))}
        return sorted(found.values(), key=lambda entrant: entrant.seed_order)

    async def pairings(
        self, tournament: Tournament, round: int | None = None, offset: int = 0, limit: int = limits.PAGE_ITEMS
    ) -> list[Pairing]:
        starts = [*tournament.round_starts, tournament.pairings]
        numbers = range(tournament.pairings)
        if round is not None:
            numbers = range(starts[round - 1], starts[round]) if 1 <= round <= tournament.round else range(0)
        return await self._once_readable(
            tournament, await self.numbered(tournament.id, numbers[offset : offset + limit])
        )

    async def playing(self, tournament: Tournament, offset: int = 0, limit: int = limits.PAGE_ITEMS) -> list[Pairing]:
        numbers = await self._call("ZRANGE", self.key("playing", tournament.id), offset, offset + limit - 1)
        return await self._once_readable(tournament, await self.numbered(tournament.id, [*map(int, numbers)]))

    async def numbered(self, tournament_id: str, numbers: Sequence[int]) -> list[Pairing]:
        stored = await self._fields(tournament_id, "pairings", numbers) if numbers else []
        return [*map(decode_pairing, filter(None, stored))]

    async def actions(self, tournament_id: str, offset: int = 0, limit: int = limits.PAGE_ITEMS) -> list[Action]:
        items = await self._call("LRANGE", self.key("log", tournament_id), offset, offset + limit - 1)
        if not items and (head := await self._head_if_forgotten(tournament_id)):
            items = head.log[offset : offset + limit]
        return [msgspec.json.decode(item, type=Action) for item in items]

    async def invited(self, tournament_id: str) -> list[str]:
        stored = await self._call("HGET", self.key("match", tournament_id), "invited")
        if stored is None and (head := await self._head_if_forgotten(tournament_id)):
            return head.fields.get("invited", "").split()
        return (stored or b"").decode().split()

    async def options_of(self, tournament_id: str, players: Sequence[str]) -> dict[str, dict[str, Any]]:
        """The personal options of those who have any. They are kept until the tournament ends."""
        stored = await self._call("HMGET", self.key("brought", tournament_id), *players)
        return {player: msgspec.json.decode(own) for player, own in zip(players, stored, strict=True) if own}

    async def standing_keys(self, tournament_id: str) -> set[str]:
        """All of them, as `standing_key` gave them."""
        members = await self._read(tournament_id, ("ZRANGE", self.key("standings", tournament_id), 0, -1))
        if isinstance(members, Copy):
            members = [member async for page in members.pages("standings") for member in page.values()]
        return {member.decode() for member in members}

    async def _fields(self, tournament_id: str, part: str, names: Sequence[str | int]) -> list[bytes | None]:
        stored = await self._read(tournament_id, ("HMGET", self.key(part, tournament_id), *names))
        return await stored.get(part, names) if isinstance(stored, Copy) else [*stored]

    async def _read(self, tournament_id: str, call: Call) -> Any:
        """The reply, or the archive's Copy if the tournament was archived just before or after the call."""
        check = unless_sealed(("HMGET", self.key("match", tournament_id), "tip", "archived"))
        (was_there, before), reply, (is_there, after) = await self._router.call_all([check, call, check])
        seq = after or before
        if not (seq or (was_there and is_there)):
            head = (await self._forgotten.heads([tournament_id])).get(tournament_id)
            seq = head and head.fields["archived"]
        if seq:
            return await open_copy(self._router, self._deployment, self._archive, tournament_id, int(seq))
        return reply

    async def _once_readable(self, tournament: Tournament, pairings: list[Pairing]) -> list[Pairing]:
        """Waits a little for matches that are still being created, so that whoever is given an id can open it."""
        new = [each for each in pairings if each.status == "playing" and each.number >= tournament.checked]
        ids = [match_id_of(tournament.id, pairing.number) for pairing in new]
        until_s = time.monotonic() + limits.ANSWER_WAIT_MS / 1000
        while ids and time.monotonic() < until_s:
            found = await self._router.call_all([("EXISTS", self.key("match", each)) for each in ids])
            if ids := [each for each, exists in zip(ids, found, strict=True) if not exists]:
                await asyncio.sleep(_POLL_MATCHES_EVERY_S)
        return pairings

    async def _call(self, *call: Argument) -> Any:
        return await self._router.call(unless_sealed(call))

    async def _head_if_forgotten(self, tournament_id: str) -> Head | None:
        if await self._call("EXISTS", self.key("match", tournament_id)):
            return None
        return (await self._forgotten.heads([tournament_id])).get(tournament_id)

    async def _read_all(self, ids: Sequence[str]) -> list[Tournament]:
        found = {tournament.id: tournament for tournament in await self._find_all(ids)}
        heads = await self._forgotten.heads([each for each in ids if each not in found])
        found |= {each: head.tournament for each, head in heads.items()}
        return [found[each] for each in ids if each in found]

    async def _find_all(self, ids: Sequence[str]) -> list[Tournament]:
        stored = await self._router.call_all(
            [unless_sealed(("HGET", self.key("match", each), "state")) for each in ids]
        )
        return [TOURNAMENT.decode_struct(state, Tournament) for state in stored if state]

    async def _ids_of(self, player: str, offset: int, limit: int) -> list[str]:
        """Those that are in Redis."""
        span = "+inf", 0, "BYSCORE", "REV", "LIMIT", offset, limit
        ids = await self._router.call(("ZRANGE", self._own_key(player), *span))
        return [*map(bytes.decode, ids)]

    def _own_key(self, player: str) -> str:
        return own_list_key(self._deployment.keys, player)
