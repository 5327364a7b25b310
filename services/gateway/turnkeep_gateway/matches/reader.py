"""Turns stored matches into what a client may see of them.

Work that grows with a match goes through the pacer, unless one of its players needs it in order to move.
"""

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeVar

from msgspec.structs import replace

from turnkeep import limits
from turnkeep.accounts.players import Players, ShownName
from turnkeep.engine.admission import admit_query
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.formats import decode_record, decode_state
from turnkeep.engine.machine import MatchState
from turnkeep.engine.packing import refusal_once_packed
from turnkeep.engine.stored_types import UnknownFormat
from turnkeep.engine.views import Views, plain, render
from turnkeep.game import Game, Table, Transcript
from turnkeep.game.bots import is_bot
from turnkeep.game.params import parse, personal_fields
from turnkeep.game.record import Record
from turnkeep.ids import is_id
from turnkeep.matches.archive import Archive
from turnkeep.matches.reading import CompactMatch, StoredMatch, read_from_redis, read_matches
from turnkeep.matches.recordings import last_views
from turnkeep.process.watchdog import Watchdog
from turnkeep.redis import RedisRouter
from turnkeep.redis.keys import slot_of
from turnkeep.refusals import Refused, quoted, unknown_match
from turnkeep.runtime.deployment import Deployment
from turnkeep.tournaments.store import Tournaments
from turnkeep_gateway.clocks.service import Clocks
from turnkeep_gateway.matches.export_limits import limited_pieces
from turnkeep_gateway.matches.logs import Logs
from turnkeep_gateway.matches.reading import Reading, check_readable
from turnkeep_gateway.overload.admission import Admission
from turnkeep_gateway.overload.costly_reads import Charge, CostlyReads
from turnkeep_gateway.overload.pacer import Pacer

T = TypeVar("T")
_Found = tuple[str, StoredMatch]
_View = Callable[[str, StoredMatch], tuple[Record, Views]]

# Small batches, since a match's size is not known until it has been read, and the connection is shared.
_MATCHES_PER_BATCH = 10
_UNKNOWN_NAME = ShownName("Unknown player")


@dataclass(eq=False)
class Reader:
    router: RedisRouter
    deployment: Deployment
    catalog: Catalog
    players: Players
    watchdog: Watchdog
    archive: Archive | None
    clocks: Clocks
    admission: Admission

    def __post_init__(self) -> None:
        self.pacer = Pacer()
        self.costly = CostlyReads(self.admission.check_not_busy)
        self.logs = Logs(self.router, self.deployment, self.catalog, self.watchdog, self.archive, self.pacer, self.find)

    async def stored(self, match_id: str, items: Literal["frames"] | None = None) -> StoredMatch:
        """Also returns a match that was deleted recently."""
        if found := await self.find(match_id, items):
            return found
        raise unknown_match(match_id)

    async def record(self, match_id: str) -> Record:
        return decode_record((await self.stored(match_id)).record)

    async def find_record(self, match_id: str) -> Record | None:
        stored = await self.find(match_id)
        return decode_record(stored.record) if stored else None

    async def find(self, match_id: str, items: Literal["frames"] | None = None) -> StoredMatch | None:
        if not is_id(match_id):
            return None
        return (await read_matches(self.router, self.deployment, [match_id], items, self.archive))[0]

    async def recent_record(self, match_id: str) -> Record | None:
        """None for an archived match. It is for callers that must go on while the archive is down."""
        (stored,) = await read_from_redis(self.router, self.deployment, [match_id]) if is_id(match_id) else [None]
        return decode_record(stored.record) if stored else None

    async def read(self, match_id: str, charge: Charge | None = None, viewer: str | None = None) -> Reading:
        """Without `charge` the read is for a command, and is neither charged nor paced."""
        return await self._read_current(match_id, await self.stored(match_id), self._viewed, viewer, charge)

    async def read_as_stored(self, match_id: str, stored: StoredMatch, *, can_wait: bool = False) -> Reading:
        """Leaves out the outage credit that the match is owed, since the next frame's patch is made against this."""
        without_credit = partial(self._viewed_without_credit, match_id, stored)
        viewed = await self.pacer.step(without_credit) if can_wait and _state_cost(stored) else without_credit()
        return await self._with_names(match_id, *viewed)

    async def read_after_command(self, match_id: str) -> Reading:
        """A command that deletes its match still gets the match in its response."""
        viewed = self._viewed(match_id, await self.stored(match_id), even_if_deleted=True)
        return await self._with_names(match_id, *viewed)

    async def query(
        self, match_id: str, name: str, viewer: str | None, params: bytes, charge: Charge
    ) -> dict[str, Any]:
        def answer() -> dict[str, Any]:
            game, match_state = self._decode(match_id, stored)
            query, seat = admit_query(game, match_state.record, name, viewer)
            table = Table(match_state.record, self.deployment.now_ms())
            parsed = self.watchdog.evaluate(match_id, name, lambda: parse(query.params, params, "invalid_params"))
            return self.watchdog.evaluate(
                match_id, name, lambda: plain(query.answer(match_state.state, table, seat, parsed))
            )

        stored, record = await self._readable(match_id, viewer)
        if stored.last_views and not self.catalog.has(record.game, record.rules_version):
            raise Refused(
                "version_retired", f"Version {record.rules_version} of {record.game} answers no more queries."
            )
        return await self._work_on_state(stored, answer, viewer, charge)

    async def rematch_options(self, match_id: str, player: str) -> dict[str, Any]:
        stored = await self.stored(match_id)
        if stored.last_views and (recording := await self.logs.recording(match_id)):
            return recording.rematch_options.get(player, {})
        game, match_state = self._decode(match_id, stored)
        if (change := game.on_rematch) is None:
            return {}
        table, seat = Table(match_state.record), match_state.record.seats.index(player)
        return self.watchdog.evaluate(match_id, "rematch", lambda: plain(change(match_state.state, table, seat)))

    async def personal_options(self, match_id: str, record: Record) -> Collection[str]:
        """Their names, in the match's version."""
        if not self.catalog.has(record.game, record.rules_version) and (
            recording := await self.logs.recording(match_id)
        ):
            return recording.personal_options
        return personal_fields(self.catalog.version(record.game, record.rules_version).options)

    async def read_at(self, match_id: str, seq: int, viewer: str | None, charge: Charge) -> Reading:
        stored, record = await self._readable(match_id, viewer)
        if not 1 <= seq <= record.seq:
            raise Refused("unknown_seq", f"This match has had seq 1 to {record.seq}, not {seq}.")
        if seq == record.seq:
            # Without the credit that is owed, so that the answer stays the same once the match has moved on.
            return await self._read_current(match_id, stored, self._viewed_without_credit, viewer, charge)
        async with self.costly.admitted(seq // limits.REPLAYED_PER_REQUEST + _state_cost(stored), charge):
            record, views = await self._viewed_at(match_id, stored, seq, read_ms=0)
        # Whoever may read the match now may read its past, even from before they took a seat.
        return await self._with_names(match_id, replace(record, private=False), views)

    async def read_as_left(self, match_id: str, seq: int, player: str) -> Reading:
        """A private match at the change by which a player gave up their seat or their invitation."""
        stored, now_ms = await self.stored(match_id), self.deployment.now_ms()
        check_readable(match_id, (await self._viewed_at(match_id, stored, seq - 1, now_ms))[0], player)
        record, views = await self._viewed_at(match_id, stored, seq, now_ms)
        return await self._with_names(match_id, replace(record, private=False), views)

    async def _viewed_at(self, match_id: str, stored: StoredMatch, seq: int, read_ms: int) -> tuple[Record, Views]:
        past = await self.logs.past(match_id, seq, stored)
        if not isinstance(past, MatchState):
            return past
        game = self.catalog.version(past.record.game, past.record.rules_version)
        return past.record, await self.pacer.step(partial(self._render, match_id, game, past, read_ms))

    async def refusal_for_missing(self, match_id: str, player: str) -> Refused:
        """The refusal for a command whose match is not in Redis. The match may be in the archive."""
        (stored,) = await read_matches(self.router, self.deployment, [match_id], archive=self.archive)
        if isinstance(stored, CompactMatch):
            return refusal_once_packed(match_id, decode_record(stored.record), player)
        return unknown_match(match_id)

    def tracks_departures(self, record: Record) -> bool:
        return not record.ended and self.catalog.version(record.game, record.rules_version).departures is not None

    def tracks_presence(self, record: Record) -> bool:
        return not record.ended and self.catalog.version(record.game, record.rules_version).tracks_presence

    async def read_many(self, match_ids: Sequence[str], charge: Charge | None = None) -> list[Reading]:
        """Leaves out matches that are gone, or that this gateway cannot show."""
        rendered: list[tuple[str, Record, Views]] = []
        for start in range(0, len(match_ids), _MATCHES_PER_BATCH):
            batch = match_ids[start : start + _MATCHES_PER_BATCH]
            found = await read_matches(self.router, self.deployment, batch, archive=self.archive)
            large: list[_Found] = []
            for match_id, stored in zip(batch, found, strict=True):
                with contextlib.suppress(UnknownFormat, ValueError):
                    # A packed match must be unpacked to learn its size, so all that follow a large one are paced too.
                    if stored and (large or _state_cost(stored)):
                        large.append((match_id, stored))
                    elif stored:
                        rendered += self._listed([(match_id, stored)])
            if large:
                rendered += await self._list_large(large, charge)
        names = await self._names(record for _, record, _ in rendered)
        return [
            Reading(match_id, record, views, names, self.clocks.is_paused(match_id))
            for match_id, record, views in rendered
        ]

    async def export(self, match_id: str, name: str, viewer: str | None, charge: Charge) -> tuple[str, str]:
        """Returns the text and its media type."""
        stored, record = await self._readable(match_id, viewer)
        missing = Refused("not_found", f"A match of {record.game} has no export {quoted(name)}.")
        async with self.costly.admitted(record.seq // limits.REPLAYED_PER_REQUEST + _state_cost(stored), charge):
            names = await self._names([record])
            seated = [player and names[player].name for player in record.seats]
            event = await Tournaments(self.router, self.deployment, self.archive).name_for(record)
            if stored.last_views and (recording := await self.logs.recording(match_id)):
                if (template := recording.exports.get(name)) is None:
                    raise missing
                return template.filled([*seated, event]), template.media_type
            game, match_state = await self.pacer.step(partial(self._decode, match_id, stored))
            if (export := game.exports.get(name)) is None:
                raise missing
            transcript = Transcript(match_id, Table(match_state.record), seated, event)
            pieces = limited_pieces(self.watchdog, match_id, name, export.pieces(match_state.state, transcript))
            return "".join(await self.pacer.collect(pieces)), export.media_type

    def _viewed(self, match_id: str, stored: StoredMatch, *, even_if_deleted: bool = False) -> tuple[Record, Views]:
        if (views := last_views(stored)) is None:
            return self._with_views(match_id, *self._decode(match_id, stored, even_if_deleted=even_if_deleted))
        record = decode_record(stored.record)
        if record.deleted and not even_if_deleted:
            raise unknown_match(match_id)
        return record, views

    def _viewed_without_credit(self, match_id: str, stored: StoredMatch) -> tuple[Record, Views]:
        if stored.last_views:
            return self._viewed(match_id, stored)
        game, match_state = self._decode(match_id, stored)
        return self._with_views(match_id, game, MatchState(decode_record(stored.record), match_state.state))

    async def _readable(self, match_id: str, viewer: str | None) -> tuple[StoredMatch, Record]:
        stored = await self.stored(match_id)
        record = decode_record(stored.record)
        if record.deleted:
            raise unknown_match(match_id)
        check_readable(match_id, record, viewer)
        return stored, record

    async def _list_large(self, found: list[_Found], charge: Charge | None) -> list[tuple[str, Record, Views]]:
        """The caller is charged for the first match before any other is decoded."""
        if charge is None:
            return await self.pacer.collect(self._listed(found))
        async with self.costly.admitted_for_states(_state_cost(found[0][1]), charge):
            listed = await self.pacer.collect(self._listed(found))
        charge(sum(_listed_cost(stored) for _, stored in found[1:]))
        return listed

    def _listed(self, found: list[_Found]) -> Iterator[tuple[str, Record, Views]]:
        for match_id, stored in found:
            with contextlib.suppress(Refused, UnknownFormat, ValueError):
                yield match_id, *self._viewed(match_id, stored)

    async def _read_current(
        self, match_id: str, stored: StoredMatch, view: _View, viewer: str | None, charge: Charge | None
    ) -> Reading:
        viewed = partial(view, match_id, stored)
        return await self._with_names(match_id, *await self._work_on_state(stored, viewed, viewer, charge))

    async def _work_on_state(
        self, stored: StoredMatch, work: Callable[[], T], viewer: str | None, charge: Charge | None
    ) -> T:
        if charge is None or not (cost := _state_cost(stored)):
            return work()
        if viewer and viewer in (record := decode_record(stored.record)).seats and not record.ended:
            charge(cost)
            return work()
        async with self.costly.admitted_for_states(cost, charge):
            return await self.pacer.step(work)

    def _decode(
        self, match_id: str, stored: StoredMatch, *, even_if_deleted: bool = False
    ) -> tuple[Game[Any], MatchState]:
        record = decode_record(stored.record)
        if record.deleted and not even_if_deleted:
            raise unknown_match(match_id)
        game = self.catalog.version(record.game, record.rules_version)
        record = self.clocks.with_credit(match_id, record, stored)
        state = self.watchdog.evaluate(match_id, "state", lambda: decode_state(game, stored.state))
        return game, MatchState(record, state)

    def _with_views(self, match_id: str, game: Game[Any], match_state: MatchState) -> tuple[Record, Views]:
        return match_state.record, self._render(match_id, game, match_state, self.deployment.now_ms())

    async def _with_names(self, match_id: str, record: Record, views: Views) -> Reading:
        """A match can be played without the names that are on a lost shard."""
        seated = {player for player in record.seats if player is not None}
        lost = set(filter(self._is_on_lost_shard, seated)) if self.deployment.topology.lost else set()
        names = dict.fromkeys(lost, _UNKNOWN_NAME) | await self.players.shown(sorted(seated - lost))
        return Reading(match_id, record, views, names, self.clocks.is_paused(match_id), bool(lost))

    def _is_on_lost_shard(self, player: str) -> bool:
        return not is_bot(player) and self.deployment.topology.is_lost(
            slot_of(self.deployment.keys.player(player).key(""))
        )

    def _render(self, match_id: str, game: Game[Any], match_state: MatchState, read_ms: int) -> Views:
        return self.watchdog.evaluate(match_id, "view", lambda: render(game, match_state, read_ms))

    async def _names(self, records: Iterable[Record]) -> dict[str, ShownName]:
        seated = list({player for record in records for player in record.seats if player is not None})
        return await self.players.shown(seated)


def _state_cost(stored: StoredMatch) -> int:
    """What reading the state costs, in requests, on top of the one that every read costs."""
    return len(stored.state) // limits.STATE_BYTES_PER_REQUEST


def _listed_cost(stored: StoredMatch) -> int:
    with contextlib.suppress(UnknownFormat, ValueError):
        return _state_cost(stored)
    return 0
