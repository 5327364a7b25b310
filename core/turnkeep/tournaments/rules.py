"""Applies commands to a tournament. A refusal comes before any change. schedule.py has what follows by itself."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from turnkeep import limits
from turnkeep.game.context import places_by
from turnkeep.game.record import SERVER
from turnkeep.refusals import Refused, quoted
from turnkeep.runtime.events import TournamentChanged
from turnkeep.tournaments import commands, notices
from turnkeep.tournaments.format import End, RoundFormat
from turnkeep.tournaments.model import Action, Entrant, Pairing, Tournament
from turnkeep.tournaments.outcomes import with_places
from turnkeep.tournaments.schedule import Schedule
from turnkeep.tournaments.state import State

# In place of a name that an erased player typed.
PLAIN_NAME = "Tournament"

_PAST_START_LEEWAY_MS = 5000


def created(tournament_id: str, creator: str, command: commands.Create, now_ms: int) -> State:
    """The start is checked here, and not in the gateway, so that a repeat of the request succeeds after it."""
    if (starts_ms := command.terms.starts_ms) is not None:
        if starts_ms < now_ms - _PAST_START_LEEWAY_MS:
            raise Refused("invalid_request", "starts_ms: it is in the past. Give milliseconds since 1970.")
        if starts_ms > now_ms + limits.TOURNAMENT_DAYS * 24 * 3600 * 1000:
            raise Refused("invalid_request", f"starts_ms: it is more than {limits.TOURNAMENT_DAYS} days ahead.")
    state = State(Tournament(tournament_id, command.terms, creator, now_ms, command.digest, actions=1))
    _add_invited(state, command.invited, command.blocked, creator, now_ms)
    state.actions.append(Action("create", creator, now_ms))
    state.events.append(TournamentChanged(tournament_id))
    return state


def _add_invited(state: State, players: Iterable[str], blocked: Iterable[str], by: str, now_ms: int) -> None:
    new = set(players) - state.invited
    state.put_invited(state.invited | new)
    state.events += notices.invitations(state.tournament, sorted(new - {*blocked, by}), by, now_ms)


class Rules:
    def __init__(self, state: State) -> None:
        self.state = state
        self.tournament = state.tournament
        self.schedule = Schedule(state)

    def apply(self, command: commands.Command, sender: str) -> None:
        match command:
            case commands.Create():
                if command.digest != self.tournament.digest:
                    raise Refused("id_reused", "You have used this id for a different tournament.")
            case commands.Join():
                self._join(command, sender)
            case commands.Leave():
                self._leave(sender, if_open=command.if_open)
            case commands.Withdraw():
                self._withdraw(command, sender)
            case commands.Results():
                for result in command.ended:
                    self.schedule.take_result(result)
            case commands.Checked():
                self.schedule.take_check(command)
            case commands.Planned():
                self.schedule.take_plan(command)
            case _:
                self._organise(command, sender)

    def _organise(self, command: commands.Command, sender: str) -> None:
        if sender not in (self.tournament.creator, SERVER):
            raise Refused("organiser_only", "Only the tournament's creator can do this.")
        if isinstance(command, commands.Start):
            self._start(sender)
        elif isinstance(command, commands.Cancel):
            self._cancel(sender)
        elif self.tournament.actions >= limits.TOURNAMENT_ACTIONS:
            raise Refused("too_many_actions", f"Its organisers have made {limits.TOURNAMENT_ACTIONS} changes.")
        elif isinstance(command, commands.Invite):
            self._invite(command, sender)
        elif isinstance(command, commands.Remove):
            self._remove(command.entrant, sender)
        elif isinstance(command, commands.Correct):
            self._correct(command, sender)

    def _join(self, command: commands.Join, sender: str) -> None:
        self._check_not_ended()
        if (entrant := self.state.entrant_of(sender)) is None:
            self._check_entry(command.players, sender)
            self.schedule.enter(sender, command.players, command.rating)
        elif entrant.status == "removed":
            raise Refused("removed", "You have been removed from this tournament.")
        elif not set(command.players) <= set(entrant.players):
            raise Refused("already_entered", "You are in this tournament with other players.")
        elif entrant.status != "active":
            entrant.status, entrant.free_since_ms = "active", self.schedule.now_ms
            self.state.changed(entrant)
            self.schedule.drop_plan()
        for player, options in command.options.items():
            self.state.put_options(player, options)

    def _check_entry(self, players: tuple[str, ...], sender: str) -> None:
        tournament, terms = self.tournament, self.tournament.terms
        if len(players) != terms.team_size or players[0] != sender:
            raise _not_entered()
        if terms.by_invitation and sender != tournament.creator and sender not in self.state.invited:
            raise Refused("not_invited", "This tournament is for those who were invited.")
        if tournament.status == "running" and not self.schedule.format.allows_late_entry:
            raise Refused("already_started", "This tournament has started, and takes no late entries.")
        if tournament.entrants >= terms.max_entrants:
            raise Refused("tournament_full", f"This tournament has its {terms.max_entrants} entrants.")
        if entered := next(filter(self.state.entrant_of, players), None):
            raise Refused("already_entered", f"Party member {entered} is in this tournament already.")

    def _leave(self, player: str, *, if_open: bool = False) -> None:
        self._check_not_ended()
        if (entrant := self.state.entrant_of(player)) is None or entrant.status == "removed":
            return
        if self.tournament.status == "open":
            self.tournament.entrants -= 1
            self.state.delete(entrant)
        elif if_open:
            raise Refused("already_started", "This tournament has started, so you are still in it.")
        else:
            entrant.status = "paused"
            self.state.changed(entrant)
            self.schedule.drop_plan()

    def _withdraw(self, command: commands.Withdraw, player: str) -> None:
        tournament = self.tournament
        if tournament.status != "ended":
            if command.is_for_good and (entrant := self.state.entrant_of(player)):
                self._take_out(entrant)
            self._leave(player)
        if command.is_erased:
            self.state.put_options(player, {})
        if player == tournament.creator and command.is_erased:
            tournament.terms = replace(tournament.terms, name=PLAIN_NAME)
        is_waiting_for_them = (
            player == tournament.creator and tournament.status == "open" and not tournament.terms.starts_ms
        )
        if is_waiting_for_them and (command.is_erased or command.is_for_good):
            self.schedule.end(End("never_started", "Its creator can no longer start it."))

    def _start(self, sender: str) -> None:
        if self.tournament.terms.starts_ms:
            raise Refused("starts_by_itself", "This tournament starts at its starts_ms.")
        if self.tournament.started_ms is None:
            self._check_not_ended()
            if early := self.schedule.why_not_start():
                raise Refused("too_few_entrants", early.detail or "")
            self._log("start", sender)
            self.schedule.start()

    def _cancel(self, sender: str) -> None:
        if self.tournament.end_reason != "cancelled":
            self._check_not_ended()
            self._log("cancel", sender)
            self.tournament.cancelled_by = sender
            self.schedule.end(End("cancelled", "Its organiser cancelled it."))

    def _invite(self, command: commands.Invite, sender: str) -> None:
        self._check_not_ended()
        if not self.tournament.terms.by_invitation:
            raise Refused("invalid_request", "This tournament is open to all, and needs no invitations.")
        if len(invited := self.state.invited.union(command.players)) > limits.TOURNAMENT_INVITATIONS:
            raise Refused("too_many_actions", f"At most {limits.TOURNAMENT_INVITATIONS} players can be invited.")
        if invited != self.state.invited:
            self._log("invite", sender)
            _add_invited(self.state, command.players, command.blocked, sender, self.schedule.now_ms)

    def _remove(self, entrant_id: str, sender: str) -> None:
        if (entrant := self.state.entrant_of(entrant_id)) is None:
            raise Refused("not_entered", f"entrant: {quoted(entrant_id)} is not in this tournament.")
        if entrant.status != "removed":
            self._log("remove", sender, entrant=entrant.id)
            self._take_out(entrant)
            if self.tournament.status == "ended":
                self._rescore()

    def _take_out(self, entrant: Entrant) -> None:
        if entrant.status != "removed":
            entrant.status = "removed"
            self.tournament.entrants -= 1
            self.state.changed(entrant)
            self.schedule.drop_plan()

    def _correct(self, command: commands.Correct, sender: str) -> None:
        schedule, before = self.schedule, self._counted_pairing(command)
        if command.places is not None and len(command.places) != len(before.entrants):
            raise Refused("invalid_request", f"places: give one for each of its {len(before.entrants)} entrants.")
        if (after := with_places(before, places_by(-place for place in command.places or ()))) == before:
            return
        if command.revision is None and before.is_corrected:
            raise Refused("result_changed", f"It has been corrected. To replace that, give revision {before.revision}.")
        if command.revision not in (None, before.revision):
            raise Refused("result_changed", f"Its result has changed, and has revision {before.revision}.")
        after = replace(after, corrections=before.corrections + 1)
        is_fixed = isinstance(schedule.format, RoundFormat) and not schedule.format.allows_correcting_past_rounds
        if before.status == "playing":
            schedule.settle(after)
        elif is_fixed and not schedule.is_latest(before):
            raise Refused("too_late_to_correct", "Later matches have been paired on the strength of this result.")
        else:
            self.state.put(after)
            for entrant in map(self.state.entrants.__getitem__, before.entrants):
                entrant.history = [after if own.number == after.number else own for own in entrant.history]
                schedule.score(entrant)
        self._log("correct", sender, before=before, after=after)
        schedule.continue_series(after)
        self._rescore()

    def _counted_pairing(self, command: commands.Correct) -> Pairing:
        history = entrant.history if (entrant := self.state.entrants.get(command.entrant)) else []
        earlier = next((own for own in history if own.number == command.number and own.status != "bye"), None)
        if (pairing := self.state.playing.get(command.number, earlier)) is None:
            raise commands.unknown_pairing(command.number)
        return pairing

    def _rescore(self) -> None:
        """Brings whatever was worked out from the old scores up to date."""
        tournament = self.tournament
        if isinstance(self.schedule.format, RoundFormat):
            if tournament.status == "ended" or tournament.is_planning or tournament.next_round_ms:
                self.schedule.request_plan()
        elif tournament.status == "ended":
            self.schedule.announce_places()

    def _log(self, action: Any, by: str, **details: Any) -> None:
        self.tournament.actions += 1
        self.state.actions.append(Action(action, by, self.schedule.now_ms, **details))

    def _check_not_ended(self) -> None:
        if self.tournament.status == "ended":
            raise Refused("tournament_ended", self.tournament.end_detail or "This tournament is over.")


def _not_entered() -> Refused:
    return Refused("not_entered", "You are not in this tournament.")
