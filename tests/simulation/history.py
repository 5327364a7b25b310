"""What a journal of Redis's calls says happened. The checks compare clients and clocks with it."""

import contextlib
from collections import defaultdict
from functools import cached_property
from itertools import pairwise

from tests.simulation.game import game
from tests.support.replays import replay
from turnkeep.engine.formats import decode_entry
from turnkeep.engine.stored_types import UnknownFormat
from turnkeep.engine.views import document, render
from turnkeep.refusals import Refused
from turnkeep.runtime.mailbox import is_match_id

# Shorter silences are not credited.
_OUTAGE_MS = 1000


class Match:
    def __init__(self, match_id, names):
        self.id = match_id
        # The start of the keys of each partition that it has been in.
        self.partitions = []
        self.log = []
        # For each item of the log.
        self.published_ms = []
        self._names = names

    @cached_property
    def entries(self):
        return dict(enumerate(map(decode_entry, self.log[1:]), 1))

    @cached_property
    def match_states(self):
        """By seq, the record and the views. They stop short if the log does not replay."""
        match_states = {}
        with contextlib.suppress(Refused, UnknownFormat, LookupError, ValueError):
            for match_state in replay(game, self.log):
                match_states[match_state.record.seq] = match_state.record, render(game, match_state)
        return match_states

    def seen_by(self, viewer, seq, is_paused=False):
        if seq not in self.match_states:
            return None
        record, views = self.match_states[seq]
        return document(self.id, record, views.of(viewer), self._names, is_paused, guests=self._names)

    def holds(self, player, command_id, seq):
        entry = self.entries.get(seq)
        return entry is not None and (entry.player, entry.command_id) == (player, command_id)


class History:
    def __init__(self, journal, names):
        self.matches = {}
        self._journal = journal
        held = defaultdict(list)
        for executed in journal:
            if executed.name == "publish" and executed.publishes:
                for match, index in held.pop(executed.call[3].partition(b"}")[0], ()):
                    match.published_ms[index] = _ms(executed)
            is_held = any(command == b"XADD" and key.endswith(b":held") for command, key, *_ in executed.writes)
            for command, key, *items in executed.writes:
                partition, is_log, match_id = key.partition(b"}:log:")
                if command == b"RESTORE" and is_log and (match := self.matches.get(match_id.decode())):
                    match.partitions += {partition} - {*match.partitions}
                elif command == b"RPUSH" and is_log and self._is_duel(match_id.decode(), items[0]):
                    match = self.matches.setdefault(match_id.decode(), Match(match_id.decode(), names))
                    match.partitions = match.partitions or [partition]
                    match.log += items
                    match.published_ms += [_ms(executed)] * len(items)
                    if is_held and len(match.log) > 2:
                        held[partition].append((match, len(match.log) - 1))

    def _is_duel(self, actor_id, item):
        """`item` is the origin if the log is new."""
        return actor_id in self.matches or (is_match_id(actor_id) and f'"game":"{game.name}"'.encode() in item)

    def outages(self, match):
        """The spans in which no worker reached Redis, or no gateway did, or the match was paused or moved."""
        calls_ms, spans, paused_ms, sealed_ms = defaultdict(list), [], None, None
        for executed in self._journal:
            calls_ms[executed.role].append(_ms(executed))
            if not executed.writes or executed.writes[0][1].partition(b"}")[0] not in match.partitions:
                continue
            if executed.name == "set_clocks" and executed.call[-1] == b"pause":
                paused_ms = paused_ms or _ms(executed)
            elif executed.name == "set_clocks" and paused_ms:
                spans.append((paused_ms, _ms(executed)))
                paused_ms = None
            elif executed.name == "stage" and executed.writes[-1][-1] == b"sealed":
                sealed_ms = _ms(executed)
            elif executed.name == "lease" and sealed_ms:
                spans.append((sealed_ms, _ms(executed)))
                sealed_ms = None
        for role in ("worker", "gateway"):
            spans += [(start, end) for start, end in pairwise(calls_ms[role]) if end - start > _OUTAGE_MS]
        return spans


def _ms(executed):
    return round(executed.at_s * 1_000_000) // 1000
