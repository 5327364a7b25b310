"""How a match's actor is loaded from Redis, and parked if it cannot be. It is in one of these states:

absent    there is no such match. Only an envelope that creates it is accepted
loading   it has its state, but not yet its whole log, which holds the command ids. Its envelopes wait
live      loaded or just created. Envelopes go to its LiveMatch
parked    this worker cannot load or run it. Commands are answered "unavailable", its state is not
          touched, and the worker that next loads it credits its timers with the time lost
packed    compacted or archived. Every command is refused, and no rules are needed
"""

import secrets
from collections.abc import Sequence
from typing import Self

from turnkeep.engine import formats
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.edits import LoadCheck
from turnkeep.engine.failures import Overrun, describe_failure
from turnkeep.engine.formats import Entry, decode_state
from turnkeep.engine.live import LiveMatch, Supervisor
from turnkeep.engine.machine import MatchState
from turnkeep.engine.opening import Opening
from turnkeep.engine.outages import Outage, OutageLog
from turnkeep.engine.played import PlayedMatch
from turnkeep.engine.stored_types import Fields, UnknownFormat
from turnkeep.matches.archive_index import archived_among
from turnkeep.matches.reading import LOG_PAGE, CompactMatch, StoredMatch, read_log, read_with_logs
from turnkeep.process.logs import log, traceback_frames
from turnkeep.redis import RedisRouter, StorageFault
from turnkeep.refusals import Refused, parked
from turnkeep.runtime.actor import Actor, ToFetch
from turnkeep.runtime.commit import Health, Mailbox, Taken
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.lockouts import Hold
from turnkeep.runtime.mailbox import MATCH

# A long log is read over several rounds, so that no other match waits for it.
_LOG_PAGES_PER_ROUND = 4


class MatchLoader(Actor):
    kind = MATCH

    def __init__(self, actor_id: str, catalog: Catalog, supervisor: Supervisor) -> None:
        self.id = actor_id
        self.tip = ""
        self.match: LiveMatch | None = None
        # What `fetch` left for `load`: the match, or a further page of its log.
        self.fetched: StoredMatch | StorageFault | list[bytes] | None = None
        self._catalog = catalog
        self._supervisor = supervisor
        self._tip_stem = secrets.token_urlsafe(6)
        self._origin = b""
        self._unknown_fields: Fields | None = None
        self._is_archived = False
        self._compacted: StoredMatch | None = None
        # While it is loading, the index of the first log item that it has not read.
        self._unread_from: int | None = None
        self._edit_check: LoadCheck | None = None
        self._parked_ms: int | None = None
        self._parked_refusal: Refused | None = None
        self._hold: Hold | None = None
        self._lacks_presence = False
        # As Redis has it, or None if that is not known.
        self._health: Health | None = "healthy"

    def _park(self, error: BaseException, since_ms: int) -> Refused:
        fault = str(error) if isinstance(error, Refused | UnknownFormat) else describe_failure(error)
        log.error("match is parked", match=self.id, fault=fault, where=traceback_frames(error))
        self.match, self._unread_from, self._parked_ms = None, None, self._parked_ms or since_ms
        self._parked_refusal, self._edit_check = parked(), None
        return self._parked_refusal

    @classmethod
    async def fetch(cls, router: RedisRouter, deployment: Deployment, actors: ToFetch[Self]) -> None:
        archived = await archived_among(router, deployment, [actor.id for actor in actors.absent])
        for actor in actors.absent:
            actor._is_archived = actor.id in archived
        found = await read_with_logs(router, deployment, [actor.id for actor in actors.stored])
        for actor, stored in zip(actors.stored, found, strict=True):
            actor.fetched = stored
        for actor in actors.loading[:_LOG_PAGES_PER_ROUND]:
            start = actor._unread_from or 0
            last = start + LOG_PAGE * max(1, _LOG_PAGES_PER_ROUND // len(actors.loading)) - 1
            actor.fetched = [item async for item in read_log(router, deployment, actor.id, start, last)]

    def load(self, mailbox: Mailbox, taken: Taken, owned_since_ms: int) -> bool:
        fetched, self.fetched = self.fetched, None
        if fetched is None:
            return self._unread_from is None
        try:
            if isinstance(fetched, StorageFault):
                self._park(fetched, mailbox.envelopes[0].received_ms)
                self.tip, self._parked_refusal = mailbox.tip, fetched
            elif isinstance(fetched, list):
                self._check_for_edits(fetched)
                self._read_log_page(fetched)
            else:
                self._restore(fetched)
        except (Refused, UnknownFormat) as error:
            # This worker could not have served the match at any time since it took the partition.
            self._park(error, owned_since_ms)
        except (Exception, Overrun) as error:
            self._park(error, mailbox.envelopes[0].received_ms)
        if self.match and self._unread_from is None and self._parked_ms is not None:
            taken = self._with_hold(taken)
            self.match.credit(Outage(self._parked_ms, taken.now_ms, "parked"), outage_log_for(self.match, taken))
            self._parked_ms, self._lacks_presence = None, True
            # A return may have been dropped while it was parked, and no gateway will report it again.
            for player in self.match.record.away if self.match.game.departures else ():
                back = Entry("back", "", taken.now_ms, taken.now_ms, player=player)
                self.match.set_presence(back, outage_log_for(self.match, taken), horizon_ms=0)
        return self._unread_from is None

    def _restore(self, stored: StoredMatch) -> None:
        self.tip, self._health, self._parked_ms, self._hold = stored.tip, None, stored.parked_ms, stored.hold
        if isinstance(stored, CompactMatch):
            self._compacted = stored
            return
        record = formats.decode_record(stored.record)
        if record.ended and not self._catalog.has(record.game, record.rules_version):
            # It can take no input, so the lack of its rules is no reason to park it.
            self._compacted = stored
            return
        self._unknown_fields = formats.unknown_in_record(stored.record) or None
        game = self._catalog.version(record.game, record.rules_version)
        if not record.ended:
            played = PlayedMatch(self.id, record, stored.state, [])
            self._edit_check = self._catalog.edits.check_on_load(game, played, self._supervisor)
            self._check_for_edits(stored.items)
        match_state = MatchState(record, decode_state(game, stored.state))
        if record.status == "open":
            origin, creation = stored.items[:2]
            match_state.opening = Opening(formats.decode_origin(origin), formats.decode_entry(creation))
        self.match = self._supervisor.run(LiveMatch, self.id, game, match_state, self._supervisor)
        self.match.committed(stored.committed_ms)
        self._unread_from = 1
        self._read_log_page(stored.items[1:])

    def _check_for_edits(self, items: Sequence[bytes]) -> None:
        if self._edit_check and self._edit_check.advance(items):
            self._edit_check = None

    def _read_log_page(self, items: Sequence[bytes]) -> None:
        """An empty page means that the log has been read to its end, or has expired since the state was read."""
        if self.match and self._unread_from:
            # Items beyond the record's seq belong to a later commit, which makes this actor's tip stale.
            for seq, item in zip(range(self._unread_from, self.match.record.seq + 1), items, strict=False):
                self.match.remember(formats.decode_entry(item), seq)
            self._unread_from += len(items)
            if (not items or self._unread_from > self.match.record.seq) and not self._edit_check:
                self._unread_from = None

    @property
    def is_cacheable(self) -> bool:
        """One with changes is ahead of Redis: it was credited when it was loaded, and then not committed.

        The end of a hold changes the tip only through a timer's credit. So a copy with no timers would never learn that
        another worker has seen that end, and would hold every later timer.
        """
        if self.match is None or self.match.changes:
            return False
        return not self._is_held or bool(self.match.record.timers)

    @property
    def is_loading(self) -> bool:
        return self._unread_from is not None

    @property
    def is_outdated(self) -> bool:
        """Whether its game's file has been reloaded."""
        return self.match is not None and not self._catalog.is_current(self.match.game)

    def _with_hold(self, taken: Taken) -> Taken:
        if self._hold is None or self.match is None:
            return taken
        outage = self._hold.as_outage(taken.now_ms)
        if not self._is_held and not OutageLog([outage]).owed(self.match.record.timers, outage.end_ms):
            self._hold = None
            return taken
        return taken._replace(outage_log=taken.outage_log.including(outage))

    @property
    def _is_held(self) -> bool:
        return self._hold is not None and self._hold.end_ms is None


def outage_log_for(match: LiveMatch, taken: Taken) -> OutageLog:
    """A match with a house bot is also owed the times when no job runner was up."""
    if not match.record.has_bot:
        return taken.outage_log
    runner_outages = taken.runners.outage_log.at(taken.now_ms).owed(match.record.timers, taken.now_ms)
    return taken.outage_log.including(*runner_outages)
