"""A match's ratings, read while its result is being counted."""

from turnkeep_gateway.matches import ratings
from turnkeep_gateway.matches.ratings import SeatRating


async def test_no_player_is_shown_without_a_change_beside_one_who_has_theirs(monkeypatch):
    changes = iter([None, -16, 16, -16])

    async def read(*_):
        return SeatRating(rating=1000, change=next(changes))

    monkeypatch.setattr(ratings, "_at_the_end", read)

    found = await ratings._all_at_the_end(None, ["ann", "bob"], "match", None, None)

    assert [seat.change for seat in found] == [16, -16]
