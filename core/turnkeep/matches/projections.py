"""Applies outbox events to their targets (a player, a board, or the results feed), each once: project.lua."""

from collections import defaultdict
from collections.abc import Iterator

from turnkeep import limits
from turnkeep.engine.stored_types import NOTICE, RESULT
from turnkeep.game.bots import is_bot
from turnkeep.ids import is_id
from turnkeep.redis import Argument, Keys, RedisRouter, Script, Slot
from turnkeep.runtime import events
from turnkeep.runtime.outbox import EventBatch

PROJECT = Script("runtime/outbox_ids", "matches/project")

INBOX_TTL_MS = limits.INBOX_IDLE_DAYS * 24 * 3600 * 1000

_REMOVE = "remove"
_APPEND = "append"
_NOTICE = "notice"
_UNSOLICITED_NOTICE = "unsolicited"
_UNSOLICITED_KINDS = "challenge", "withdrawn", "party_invite", "tournament_invite"


async def project(router: RedisRouter, keys: Keys, batch: EventBatch[events.OutboxEvent]) -> None:
    # One call for each target and partition. If it were split, a later event could overtake one that failed.
    edits: defaultdict[tuple[tuple[str, ...], int], list[Argument]] = defaultdict(list)
    for partition, entries in batch.items():
        for entry_id, event in entries:
            for owner, name, score, member in _edits(keys, event):
                target = keys.player(owner) if isinstance(owner, str) else owner
                edits[_script_keys(target, owner), partition.number] += entry_id, target.key(name), score, member
    kept = limits.KEPT_NOTICES, limits.KEPT_CHALLENGE_NOTICES, limits.KEPT_RESULTS, INBOX_TTL_MS
    await router.call_all([PROJECT(guarded, source, *kept, *words) for (guarded, source), words in edits.items()])


def _script_keys(target: Slot, owner: Slot | str) -> tuple[str, ...]:
    """The script checks a player's profile to see whether they were deleted. A house bot has lists but no profile."""
    can_be_deleted = isinstance(owner, str) and is_id(owner) and not is_bot(owner)
    return (*target.guarded("cursors"), target.key("profile")) if can_be_deleted else target.guarded("cursors")


def _edits(keys: Keys, event: events.OutboxEvent) -> Iterator[tuple[Slot | str, str, Argument, Argument]]:
    """Yields the target's slot or a player's id, the key's name, a score or an action, and the member."""
    match event:
        case events.MatchListed():
            for name in ("matches",) if event.private else ("matches", "public-matches"):
                yield event.player, name, _REMOVE if event.at_ms is None else event.at_ms, event.match
        case events.RunningListed():
            score = _REMOVE if event.at_ms is None else event.at_ms
            for player in event.players:
                for name in ("running",) if event.private else ("running", "public-running"):
                    yield player, name, score, event.match
            for name in ("all-live",) if event.private else ("all-live", "live"):
                yield keys.board(event.game), name, score, event.match
        case events.ChallengeOpened():
            if not event.private:
                yield keys.board(event.game), "newest", event.at_ms, event.match
            yield keys.board(event.game), "expiry", event.expires_ms or "+inf", event.match
            yield event.creator, "open", event.expires_ms or "+inf", event.match
        case events.ChallengeClosed():
            yield keys.board(event.game), "newest", _REMOVE, event.match
            yield keys.board(event.game), "expiry", _REMOVE, event.match
            yield event.creator, "open", _REMOVE, event.match
        case events.MatchFinished():
            yield keys.results, "feed", _APPEND, RESULT.encode(event.result)
        case events.PlayerNotified():
            action = _UNSOLICITED_NOTICE if event.notice["kind"] in _UNSOLICITED_KINDS else _NOTICE
            yield event.player, "notices", action, NOTICE.encode({"notice": event.notice})
        case events.BoardNotified():
            notice = NOTICE.encode({"notice": event.notice, "caller": event.caller})
            yield keys.board(event.game), "notices", _NOTICE, notice
