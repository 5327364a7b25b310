"""The only path from a game's state to a client: views, match documents, and the patches between them."""

from collections.abc import Container, Mapping, Sequence
from typing import Any, Protocol

import msgspec

from turnkeep.engine.machine import MatchState
from turnkeep.engine.own_patches import OwnPatch, operations_of
from turnkeep.game import Game, Sight, Table, time_banks
from turnkeep.game.bots import Bot
from turnkeep.game.effects import Event
from turnkeep.game.failures import BrokenRules
from turnkeep.game.record import NO_SHOW_TIMER, Record
from turnkeep.patch import Patch, diff

PUBLIC = ""


class Views(msgspec.Struct):
    """What each audience sees at one `seq`. A player without an entry in `private` sees the public view."""

    public: dict[str, Any]
    private: dict[str, dict[str, Any]]

    def of(self, audience: str | None) -> dict[str, Any]:
        return self.private.get(audience or PUBLIC, self.public)


def render(game: Game[Any], match_state: MatchState, read_ms: int = 0) -> Views:
    table = Table(match_state.record, read_ms)
    views = Views(plain(game.on_view(match_state.state, table)) if game.on_view else {}, {})
    if game.on_private_view or game.on_team_view:
        for seat, player in enumerate(match_state.record.seats):
            if player is not None:
                views.private[player] = views.of(player) | _own_view(game, match_state.state, table, seat)
    return views


def sight_of(game: Game[Any], match_state: MatchState, bot: Bot, seat: int | None, read_ms: int) -> Sight:
    """A bot that plays several seats sees only this one's view."""
    record, table = match_state.record, Table(match_state.record, read_ms)
    view = plain(game.on_view(match_state.state, table)) if game.on_view else {}
    if seat is not None:
        view |= _own_view(game, match_state.state, table, seat)
    teams = None if record.teams is None else tuple(record.teams)
    return Sight(view, seat, table.to_move, bot.level, record.changed_ms, teams)


def _own_view(game: Game[Any], state: Any, table: Table, seat: int) -> dict[str, Any]:
    view = plain(game.on_private_view(state, table, seat)) if game.on_private_view else {}
    if game.on_team_view and (team := table.team_of(seat)) is not None:
        return plain(game.on_team_view(state, table, team)) | view
    return view


class Named(Protocol):
    player_name: str
    is_guest: bool


def document(
    match_id: str,
    record: Record,
    view: dict[str, Any],
    names: Mapping[str, str],
    is_paused: bool = False,
    guests: Container[str] = (),
) -> dict[str, Any]:
    return {
        "id": match_id,
        "game": record.game,
        "rules_version": record.rules_version,
        "seq": record.seq,
        "status": record.status,
        "seats": [player and _seated(player, names[player], player in guests) for player in record.seats],
        "places": record.places,
        **_table_fields(record),
        "paused": is_paused,
        "view": view,
    }


def _seated(player: str, name: str, is_guest: bool) -> dict[str, Any]:
    return {"id": player, "name": name, "guest": is_guest}


def _table_fields(record: Record) -> dict[str, Any]:
    """Apart from the first two, a match has only those that it uses."""
    fields: dict[str, Any] = {"teams": record.teams, "result": record.result}
    if record.mode:
        fields["ladder"] = record.ladder
    if record.status == "open" and (len(record.seats) > 2 or (record.lobby and record.lobby.sizes)):
        fields["lobby"] = {"creator": record.creator, "sizes": list(Table(record).sizes)}
    if record.status == "open" and record.invited is not None:
        fields["invited"] = list(record.invited)
    if record.stand_ins:
        fields["stand_ins"] = msgspec.to_builtins(list(record.stand_ins))
    if record.leavers:
        fields["leavers"] = list(record.leavers)
    if record.time_banks:
        fields["time_banks"] = time_banks.shown(record, record.time_banks)
    if fixture := record.fixture:
        deadline_ms = Table(record).deadline_ms(NO_SHOW_TIMER)
        fields["tournament"] = {"id": fixture.tournament, "round": fixture.round, "deadline_ms": deadline_ms}
    return fields


def frame_bodies(
    game: Game[Any], before: Record, old: Views, after: Record, new: Views, events: list[Event], sender: Named | None
) -> dict[str, bytes]:
    """The patch and events of one change as a JSON object: for PUBLIC, and for each player who sees more."""
    shared = _record_patch(game, before, after, sender)
    public = _body(shared + diff(old.public, new.public, "/view"), events, after, PUBLIC)
    bodies = {PUBLIC: public}
    if new.private or events:
        for player in filter(None, after.seats):
            body = _body(shared + diff(old.of(player), new.of(player), "/view"), events, after, player)
            if body != public:
                bodies[player] = body
    return bodies


def patched_bodies(
    game: Game[Any], before: Record, after: Record, patch: OwnPatch, events: list[Event], sender: Named | None
) -> dict[str, bytes]:
    """Like `frame_bodies`, for a game that has given the patch of its one view."""
    whole = [*_record_patch(game, before, after, sender), *operations_of(patch)]
    bodies = {PUBLIC: _body(whole, events, after, PUBLIC)}
    if events:
        for player in filter(None, after.seats):
            if (body := _body(whole, events, after, player)) != bodies[PUBLIC]:
                bodies[player] = body
    return bodies


def _body(patch: Sequence[object], events: list[Event], record: Record, audience: str) -> bytes:
    body: dict[str, Any] = {"at_ms": record.changed_ms, "patch": patch}
    if events and (seen := [event.body for event in events if event.reaches(audience, record.seats)]):
        body["events"] = seen
    try:
        return msgspec.json.encode(body)
    except TypeError as error:
        raise BrokenRules(f"made an event or a patch that is not JSON ({error})") from None


def _record_patch(game: Game[Any], before: Record, after: Record, sender: Named | None) -> Patch:
    patch: Patch = [{"op": "replace", "path": "/seq", "value": after.seq}]
    is_same_table = before.seats is after.seats and before.stand_ins is after.stand_ins
    if is_same_table and before.invited is after.invited and not (after.ended or after.time_banks or after.fixture):
        return patch
    if len(after.seats) < len(before.seats):
        free = [seat for seat, player in enumerate(before.seats) if player is None]
        patch += ({"op": "remove", "path": f"/seats/{seat}"} for seat in reversed(free))
    else:
        for seat, player in enumerate(after.seats):
            if player != before.seats[seat]:
                patch.append(
                    {"op": "replace", "path": f"/seats/{seat}", "value": player and _newcomer(game, player, sender)}
                )
    patch += diff(before.status, after.status, "/status") + diff(before.places, after.places, "/places")
    # "add" also replaces, and works on a snapshot from a gateway of release 0.1, which lacks these.
    old, new = _table_fields(before), _table_fields(after)
    patch += (
        {"op": "add", "path": f"/{name}", "value": value} for name, value in new.items() if old.get(name) != value
    )
    return patch + [{"op": "remove", "path": f"/{name}"} for name in old if name not in new]


def _newcomer(game: Game[Any], player: str, sender: Named | None) -> dict[str, Any]:
    if player in game.bots:
        return _seated(player, game.bots[player].name, is_guest=False)
    return _seated(player, sender.player_name, sender.is_guest) if sender else _seated(player, "", is_guest=False)


def is_reordered(before: Record, after: Record) -> bool:
    """Whether players other than the sender changed seats. No patch can say that, since a worker lacks their names."""
    return len(after.seats) < len(before.seats) and after.seats != [*filter(None, before.seats)]


def plain(view: Mapping[str, Any]) -> dict[str, Any]:
    # A deep copy, so that a view which shares a list with the state can be diffed.
    try:
        copy = msgspec.to_builtins(view, str_keys=True)
    except TypeError as error:
        raise BrokenRules(f"made a view that is not JSON ({error})") from None
    if type(copy) is not dict:
        raise BrokenRules("made a view that is not a dict")
    return copy
