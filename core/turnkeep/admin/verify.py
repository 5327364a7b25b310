"""The checks of `turnkeep verify`. They may run against a live deployment."""

import asyncio
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from turnkeep.accounts.name_registry import NameRegistry
from turnkeep.accounts.players import Players
from turnkeep.admin.archived_list_checks import ArchivedListChecks
from turnkeep.admin.email_checks import EmailChecks
from turnkeep.admin.identity_checks import IdentityChecks
from turnkeep.admin.ladder_checks import LadderChecks
from turnkeep.admin.pairing_checks import PairingChecks
from turnkeep.admin.party_checks import PartyChecks
from turnkeep.admin.player_data_checks import PlayerDataChecks
from turnkeep.admin.scans import Scans
from turnkeep.admin.tournament_checks import TournamentChecks
from turnkeep.admin.undelivered import undelivered_events
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.formats import decode_entry, decode_record, decode_state
from turnkeep.engine.recording import Recording, log_digest, match_digest, start_replay
from turnkeep.engine.stored_types import UnknownFormat
from turnkeep.game.record import Record
from turnkeep.matches.archive import Archive, ArchiveUnavailable
from turnkeep.matches.archive_index import MissingFromArchive, check_namespace
from turnkeep.matches.events import events_of
from turnkeep.matches.lists import Listing
from turnkeep.matches.reading import CompactMatch, StoredMatch, read_log, read_matches
from turnkeep.matches.recordings import last_views, may_be_recorded, read_recording
from turnkeep.matches.running import UnfinishedMatches, running_listings
from turnkeep.process.watchdog import Watchdog
from turnkeep.redis import RedisRouter, Unavailable
from turnkeep.refusals import Refused
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.events import ChallengeClosed, ChallengeOpened, MatchListed, OutboxEvent, RunningListed
from turnkeep.runtime.outbox import decode_event

# Lists and ladders follow a commit within a second, so anything that looks wrong is checked again after this.
_RECHECK_AFTER_S = 1.5


@dataclass
class Report:
    matches: int = 0
    results: int = 0
    tournaments: int = 0
    repaired: int = 0
    faults: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Verifier:
    router: RedisRouter
    deployment: Deployment
    catalog: Catalog
    watchdog: Watchdog
    archive: Archive | None = None
    repair: bool = field(kw_only=True)

    def __post_init__(self) -> None:
        self._scans = Scans(self.router, self.deployment.keys, self.archive)
        self._archived_lists = ArchivedListChecks(self.router, self.deployment, self.archive)
        self._report = Report()
        self._player_data = PlayerDataChecks(self.router, self.deployment.keys)
        self._pairings = PairingChecks()
        self._ladders = LadderChecks(self._scans, self.deployment.keys)
        self._tournaments = TournamentChecks(self.router, self.deployment, self.archive)
        # The matches whose lists have yet to be told of a change.
        self._unlisted: set[str] = set()
        self._lists_running = False

    async def run(self) -> Report:
        async with self.deployment.fixed_layout(self.router):
            return await self._check_all()

    async def _check_all(self) -> Report:
        await check_namespace(self.router, self.deployment.keys, self.archive)
        async for event in undelivered_events(self.router, self.deployment):
            self._ladders.note_undelivered(event)
            self._player_data.note_undelivered(event)
            self._tournaments.note_undelivered(event)
            if isinstance(event, MatchListed | RunningListed | ChallengeOpened | ChallengeClosed):
                self._unlisted.add(event.match)
        self._lists_running = await UnfinishedMatches(self.router, self.deployment).are_all_listed()
        board_keys = (self.deployment.keys.board(game).key for game in self.catalog.names)
        lists = [key(name) for key in board_keys for name in ("newest", "live", "all-live")]
        boards = {key: await self._scans.listed(key) for key in lists}
        match_ids = await self._scans.match_ids(self.deployment.partitions)
        self._report.matches = len(match_ids)
        self._report.faults += await self._archived_lists.losses()
        suspects = [match_id for match_id in sorted(match_ids) if await self._check_match(match_id)]
        checked_ms = self.deployment.now_ms()
        if suspects or any(listed - match_ids for listed in boards.values()) or await self._is_work_waiting():
            await asyncio.sleep(_RECHECK_AFTER_S)
        wrong = [listing for match_id in suspects for listing in await self._check_match(match_id, checked_ms)]
        for key, listed in boards.items():
            wrong += await self._scans.wrong_among([Listing(key, orphan, None) for orphan in listed - match_ids])
        if self.repair:
            await self._scans.repair(wrong)
            await self._archived_lists.repair(wrong)
            self._report.repaired = len(wrong)
        else:
            self._report.faults += (
                f"match {match} is {'in' if score is None else 'missing from'} {key}" for key, match, score in wrong
            )
        self._report.faults += self._pairings.faults()
        ladders = await self._ladders.run(self.catalog.names, repair=self.repair)
        self._report.results = ladders.results
        self._report.repaired += ladders.repaired
        self._report.faults += ladders.faults
        parties = PartyChecks(self.router, self.deployment, repair=self.repair)
        await parties.run()
        self._report.repaired += parties.repaired
        self._report.faults += parties.faults
        self._report.faults += await self._tournaments.faults(_RECHECK_AFTER_S)
        self._report.tournaments = self._tournaments.checked
        await self._check_names()
        for kind in (IdentityChecks, EmailChecks):
            checks = kind(self.router, self.deployment.keys, repair=self.repair)
            await checks.run()
            self._report.repaired += checks.repaired
            self._report.faults += checks.faults
        data_faults = await self._player_data.faults(match_ids, self._check_match)
        self._report.faults += data_faults
        return self._report

    async def _is_work_waiting(self) -> bool:
        """If none is, lists and ladders have caught up with every match that was read. A failed read counts as work."""
        keys = [partition.key for partition in self.deployment.partitions]
        calls = [call for key in keys for call in (("EXISTS", key("ready")), ("XLEN", key("outbox")))]
        return any(await self.router.try_all(calls))

    async def _check_names(self) -> None:
        registry = NameRegistry(self.router, self.deployment.keys)
        if (missing := await registry.unindexed()) and self.repair:
            await registry.fill_index()
            self._report.repaired += len(missing)
        else:
            self._report.faults += (f"player {player} is missing from the index of look-alikes" for player in missing)

    async def _check_match(self, match_id: str, unless_changed_after_ms: float = math.inf) -> list[Listing]:
        """Replays the match, and returns its listings that are missing or should not be there."""
        router, deployment, archive = self.router, self.deployment, self.archive
        try:
            (stored,) = await read_matches(router, deployment, [match_id], archive=archive)
            if stored is None or stored.committed_ms > unless_changed_after_ms:
                return []
            record = decode_record(stored.record)
            log = [item async for item in read_log(router, deployment, match_id, 0, record.seq, archive)]
            self._pairings.add(match_id, record, decode_entry(log[1]).tickets)
            self._tournaments.note_match(record)
            recording = (
                await read_recording(router, deployment, match_id, archive)
                if may_be_recorded(stored, record, log[0])
                else None
            )
            is_equal, events = self._compare(match_id, stored, log, recording)
        except MissingFromArchive:
            self._report.faults.append(f"match {match_id} is missing from the archive")
            return []
        except (Unavailable, ArchiveUnavailable):
            raise
        except (Refused, UnknownFormat, ValueError, LookupError, TypeError) as error:
            cause = error.detail if isinstance(error, Refused) else f"its data cannot be read ({type(error).__name__})"
            self._report.faults.append(f"match {match_id} does not replay: {cause}")
            return []
        if not is_equal:
            self._report.faults.append(f"match {match_id} is not what its log gives")
            return []
        if record.ended:
            self._ladders.note_ended(match_id, events)
        self._player_data.note(match_id, events, has_ended=record.ended)
        if match_id in self._unlisted:
            return []
        existing = await Players(router, deployment.keys).names(list(filter(None, record.seats)))
        running = running_listings(deployment.keys, match_id, record, [*existing]) if self._lists_running else ()
        lists = self._archived_lists if isinstance(stored, CompactMatch) else self._scans
        return await lists.wrong_among([*self._listings(record, events, existing.keys()), *running])

    def _compare(
        self, match_id: str, stored: StoredMatch, log: list[bytes], recording: Recording | None
    ) -> tuple[bool, list[OutboxEvent]]:
        """Whether the log gives what is stored, and its events. A recording stands for the steps that it covers."""
        record, events, first = decode_record(stored.record), [], 1
        if recording:
            events, first = [decode_event(event.encode()) for event in recording.events], recording.last_seq + 1
            # Raises if any step does not open.
            recording.at(recording.last_seq)
            if log_digest(log[:first]) != recording.log_digest:
                return False, events
            if recording.match_digest:
                return recording.match_digest == match_digest(stored.record, stored.state) and last_views(
                    stored
                ) is not None, events
        game = self.catalog.version(record.game, record.rules_version)
        replay = start_replay(game, self.catalog.version, log, recording)
        for entry in log[first:]:
            events += events_of(match_id, self.watchdog.evaluate(match_id, "replay", partial(replay.step, entry)))
        replayed = replay.match_state.record, replay.match_state.state
        return replayed == (replace(record, memos=None), decode_state(game, stored.state)), events

    def _listings(self, record: Record, events: list[OutboxEvent], players: Iterable[str]) -> Iterable[Listing]:
        keys, is_open = self.deployment.keys, record.status == "open"
        for event in {event.player: event for event in events if isinstance(event, MatchListed)}.values():
            if event.player in players:
                yield Listing(keys.player(event.player).key("matches"), event.match, event.at_ms)
                public_at_ms = None if record.private else event.at_ms
                yield Listing(keys.player(event.player).key("public-matches"), event.match, public_at_ms)
        for opened in (event for event in events if isinstance(event, ChallengeOpened)):
            board = keys.board(record.game)
            yield Listing(board.key("newest"), opened.match, opened.at_ms if is_open and not record.private else None)
            yield Listing(board.key("expiry"), opened.match, (opened.expires_ms or "+inf") if is_open else None)
