"""Examples for the built-in games, where a schema cannot tell what the rules accept."""

from turnkeep.games.arena.cards import load_ruleset, spell
from turnkeep.games.arena.seals import SALT_BYTES, seal
from turnkeep_web.api_docs.examples import Json

_CLAN = load_ruleset(1).clan("Bramble")
_DECK, _PLAN, _SALT = spell(_CLAN.starter), "Guard,Guard,Guard", bytes(SALT_BYTES)
_OPENING = {"clan": _CLAN.name, "deck_seal": seal(_SALT, _DECK), "seal": seal(_SALT, _PLAN), "box": "AA=="}

OPTIONS: dict[str, Json] = {"arena": _OPENING}
# By operation.
PARAMS: dict[str, Json] = {
    "chess.move": {"move": "e4"},
    "arena.seal_opening": _OPENING,
    "arena.accept": {"clan": _CLAN.name, "deck": _DECK, "plan": _PLAN},
    "arena.query.preview": {"deck": _DECK, "plan": _PLAN},
    "arena.reveal": {
        "deck": _DECK,
        "deck_salt": _SALT.hex(),
        "plan": _PLAN,
        "plan_salt": _SALT.hex(),
        "next_seal": _OPENING["seal"],
        "next_box": _OPENING["box"],
    },
    "arena.play": {"plan": _PLAN},
}
INSTRUCTIONS = {
    "arena": "Choose the example *arena* in *Create a match*. You can then play both sides: "
    "`accept`, `preview`, `reveal`, `play` and `resign`. "
    "`seal_opening` is for the challenger in a tournament: put that match's id in place of `$match`. "
    "`claim_forfeit` is refused with `too_early` until the deadline of a move has passed."
}
