"""Derives the outbox events of a change to a match: for lists, ladders, notices and jobs."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import UNSET

from turnkeep import limits
from turnkeep.engine.attempts import Change
from turnkeep.engine.fixtures import result_of
from turnkeep.engine.stored_types import OUTBOX_EVENT
from turnkeep.game import Table, time_banks
from turnkeep.game.bots import is_bot
from turnkeep.game.effects import Ending, TurnTimer
from turnkeep.game.outcomes import outcomes_of
from turnkeep.game.record import Fixture, Record
from turnkeep.runtime.events import (
    BoardNotified,
    BotMatchChanged,
    ChallengeClosed,
    ChallengeOpened,
    FixtureEnded,
    MatchAborted,
    MatchFinished,
    MatchListed,
    MatchRated,
    OutboxEvent,
    OwnTurnBegan,
    PlayerDataChanged,
    PlayerExpected,
    PlayerNotified,
    PlayersOccupied,
    Result,
    RunningListed,
)

_BOARD_TEXTS = {
    "posted": "A challenge was posted.",
    "taken": "A challenge was taken.",
    "withdrawn": "A challenge was withdrawn.",
}
_WITHDRAWN_TEXT = "A challenge to you is no longer open."
_ENDED_TEXTS = {"won": "You won", "lost": "You lost", "drew": "You drew", "aborted": "Your match was called off"}


def events_of(match_id: str, change: Change) -> Iterable[OutboxEvent]:
    before, after = change.before, change.after
    is_same_table = before is not None and before.seats is after.seats and before.invited is after.invited
    is_plain = is_same_table and not (after.ended or change.effects.turns or change.effects.occupies_players)
    events = () if is_plain else _events(match_id, change)
    if not after.has_bot and not (before and before.has_bot):
        return events
    # A bot has no inbox.
    kept = (event for event in events if not (isinstance(event, PlayerNotified) and is_bot(event.player)))
    return *kept, BotMatchChanged(match_id, after.seq, after.changed_ms, after.ended or not after.has_bot)


def _events(match_id: str, change: Change) -> Iterator[OutboxEvent]:
    before, after = change.before, change.after
    for player in _players(after):
        if after.deleted:
            yield MatchListed(match_id, player, None)
        elif before is None or player not in before.seats:
            yield MatchListed(match_id, player, after.changed_ms, after.private)
            if change.effects.tracks_presence:
                yield PlayerExpected(match_id, player)
    for player in _unseated(change):
        yield MatchListed(match_id, player, None)
    is_running = after.status == "running"
    if is_running != (before is not None and before.status == "running") and OUTBOX_EVENT.in_use > 1:
        at_ms = after.created_ms if is_running else None
        yield RunningListed(match_id, after.game, _players(after), at_ms, after.private)
    yield from _board_events(match_id, change)
    for player, notice in _notices(match_id, change):
        if player != change.entry.player:
            yield PlayerNotified(player, notice)
    if change.effects.turns and not after.ended:
        yield from _turn_events(match_id, change)
    if change.effects.ending:
        yield from _ending_events(match_id, change, change.effects.ending)
    if OUTBOX_EVENT.in_use > 1:
        yield from _conduct_events(match_id, change)
    if after.fixture:
        yield from _fixture_events(match_id, change, after.fixture)


def _fixture_events(match_id: str, change: Change, fixture: Fixture) -> Iterator[OutboxEvent]:
    after = change.after
    if change.before is None and not after.ended:
        text = "Your next match in the tournament is ready."
        notice = _notice("round", match_id, after, text, tournament=fixture.tournament, round=fixture.round)
        yield from (PlayerNotified(player, notice) for player in (*_players(after), *_awaited(after)))
    if after.ended:
        yield FixtureEnded(fixture.tournament, match_id, fixture.number, after.changed_ms, *result_of(after))


def is_warned_of(began_ms: int, deadline_ms: int | None) -> bool:
    """Whether a turn is long enough for a warning that time is running out."""
    return deadline_ms is not None and deadline_ms - began_ms >= limits.WARNED_TURN_S * 1000


def _turn_events(match_id: str, change: Change) -> Iterator[PlayerNotified | OwnTurnBegan]:
    after, named = change.after, dict(change.effects.turn_timers)
    seats = (seat for seat in change.effects.turns if seat < len(after.seats) and not after.stand_in_at(seat))
    for player, seat in {after.seats[seat]: seat for seat in seats}.items():
        timer = named.get(seat) or TurnTimer(time_banks.timer_of(seat))
        deadline_ms, is_own = timer.deadline_in(after), player == change.entry.player
        if not player or (is_own and not is_warned_of(after.changed_ms, deadline_ms)):
            continue
        details = {"against": _opponents(after, player), "seq": after.seq, "deadline_ms": deadline_ms}
        notice = _notice("turn", match_id, after, "It is your turn.", **details)
        if not is_own:
            yield PlayerNotified(player, notice, timer if deadline_ms else UNSET)
        elif OUTBOX_EVENT.in_use > 1 and not is_bot(player):
            yield OwnTurnBegan(match_id, player, notice, timer)


def _conduct_events(match_id: str, change: Change) -> Iterator[OutboxEvent]:
    after, entry, ending = change.after, change.entry, change.effects.ending
    people = [player for player in _players(after) if not is_bot(player)]
    if ending is None:
        if change.effects.occupies_players:
            yield PlayersOccupied(match_id, after.changed_ms, people)
    elif after.is_aborted and len(people) > 1:
        # An operator, a server, a bot and an outage are nobody's fault.
        is_own_command = entry.kind == "command" and entry.player in people and entry.seat is None
        counts = (is_own_command or entry.kind in ("timer", "away")) and not entry.outages
        at_fault = {after.seats[seat] for seat in ending.at_fault if counts}
        yield MatchAborted(match_id, after.changed_ms, people, [player for player in people if player in at_fault])


def _ending_events(match_id: str, change: Change, ending: Ending) -> Iterator[OutboxEvent]:
    after, players = change.after, _players(change.after)
    if None not in after.seats:
        rules = {"game": after.game, "rules_version": after.rules_version}
        outcome = {"players": after.seats, "places": after.places, "reason": ending.reason}
        if_used = {"teams": after.teams, "result": after.result, "leavers": list(ending.leavers) or None}
        used = {name: value for name, value in if_used.items() if value is not None}
        yield MatchFinished({"match": match_id, **rules, "at_ms": after.changed_ms, **outcome, **used})
    has_opponents = len(players) == len(after.seats) and len(set(after.teams or players)) > 1
    if ending.rated and after.places and has_opponents and not Table(after).has_bot:
        seated, places, teams = tuple(players), tuple(after.places), tuple(after.teams or ())
        result = Result(match_id, after.changed_ms, seated, places, ending.factions, teams, ending.leavers)
        yield MatchRated(after.ladder, result)
    for player in players:
        if changes := [own for own in change.effects.data_changes if own.player == player]:
            yield PlayerDataChanged(match_id, after.game, after.rules_version, player, changes)


def _board_events(match_id: str, change: Change) -> Iterator[OutboxEvent]:
    before, after = change.before, change.after
    creator = (before or after).creator
    if before is None and after.status == "open":
        expires_ms = after.open_until_ms or min((timer.due_ms for timer in after.timers.values()), default=None)
        yield ChallengeOpened(match_id, after.game, creator, after.changed_ms, expires_ms, after.private)
        change_kind = "posted"
    elif before is not None and before.status == "open" and after.status != "open":
        yield ChallengeClosed(match_id, after.game, creator)
        change_kind = "withdrawn" if None in after.seats else "taken"
    else:
        return
    if not after.private:
        notice = _notice("board", match_id, after, _BOARD_TEXTS[change_kind], change=change_kind)
        yield BoardNotified(after.game, change.entry.player, notice)


def _notices(match_id: str, change: Change) -> Iterator[tuple[str, dict[str, Any]]]:
    before, after = change.before, change.after
    for player in _awaited(after) if before is None and after.status == "open" else ():
        details = {"by": after.creator, "against": [after.creator], "deadline_ms": after.open_until_ms}
        yield player, _notice("challenge", match_id, after, "You have been challenged.", **details)
    for player in _unseated(change):
        yield player, _notice("removed", match_id, after, "The match's creator has removed you from it.")
    if after.status == "running" and (before is None or before.status == "open"):
        for player in _players(after):
            text = "Every seat of your match is taken."
            yield player, _notice("started", match_id, after, text, against=_opponents(after, player))
    if before and before.status == "open" != after.status:
        for player in _awaited(after):
            yield (
                player,
                _notice("withdrawn", match_id, after, _WITHDRAWN_TEXT, by=before.creator, against=[before.creator]),
            )
    can_be_declined = after.ended or (before is not None and before.invited != after.invited)
    declined = [event.body for event in change.effects.events if can_be_declined and event.body["type"] == "declined"]
    if declined:
        notice = _notice("declined", match_id, after, "Your challenge was declined.", reason=declined[0].get("reason"))
        for player in _players(after):
            yield player, notice
    elif after.ended and not after.deleted:
        ending = change.effects.ending or Ending(None)
        reason = ending.reason
        for player in _players(after):
            outcome, against = _outcome(after, player, ending), _opponents(after, player)
            text = _ENDED_TEXTS[outcome] + (f" ({reason.replace('_', ' ')})." if reason else ".")
            yield player, _notice("ended", match_id, after, text, outcome=outcome, reason=reason, against=against)


def _outcome(record: Record, player: str, ending: Ending) -> str:
    if record.places is None:
        return "aborted"
    outcomes = outcomes_of(record.places, record.teams or (), ending.leavers)
    own = {outcome for seated, outcome in zip(record.seats, outcomes, strict=True) if seated == player}
    return next(outcome for outcome in ("won", "drew", "lost") if outcome in own)


def _opponents(record: Record, player: str) -> list[str]:
    """Their names are added when a notice is read."""
    sides = record.teams or range(len(record.seats))
    own = {side for side, seated in zip(sides, record.seats, strict=False) if seated == player}
    return [*dict.fromkeys(each for side, each in zip(sides, record.seats, strict=False) if each and side not in own)]


def _awaited(record: Record) -> list[str]:
    """Those who were challenged or invited, and have no seat."""
    return [
        player for player in (record.reserved_for, *(record.invited or ())) if player and player not in record.seats
    ]


def _unseated(change: Change) -> list[str]:
    return [player for player in _players(change.before) if player not in change.after.seats] if change.before else []


def _notice(kind: str, match_id: str, record: Record, text: str, **details: object) -> dict[str, Any]:
    common = {"game": record.game, "match": match_id, "path": f"/m/{match_id}", "at_ms": record.changed_ms}
    return {"kind": kind, **common, "text": text, **details}


def _players(record: Record) -> list[str]:
    return list(dict.fromkeys(filter(None, record.seats)))
