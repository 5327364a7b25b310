"""A match that has been read, and who may see it."""

from dataclasses import dataclass
from typing import Any

from turnkeep.accounts.players import ShownName
from turnkeep.engine.views import Views, document
from turnkeep.game.record import Record
from turnkeep.refusals import unknown_match


@dataclass(slots=True)
class Reading:
    """A match at one `seq`, ready to be shown to any audience."""

    match_id: str
    record: Record
    views: Views
    names: dict[str, ShownName]
    is_paused: bool
    # Whether a player's name is on a shard that is lost.
    lacks_names: bool = False

    def seen_by(self, viewer: str | None) -> dict[str, Any]:
        check_readable(self.match_id, self.record, viewer)
        seated = {player: self.names[player] for player in self.record.seats if player}
        names = {player: shown.name for player, shown in seated.items()}
        guests = [player for player, shown in seated.items() if shown.guest]
        return document(self.match_id, self.record, self.views.of(viewer), names, self.is_paused, guests)


def check_readable(match_id: str, record: Record, viewer: str | None) -> None:
    if not record.is_readable_by(viewer):
        raise unknown_match(match_id)
