"""A game's state as stored JSON. What is written must read back as it was, or the change fails."""

from typing import Any

import msgspec

from turnkeep import limits
from turnkeep.game import Game
from turnkeep.game.failures import BrokenRules

_ENCODER = msgspec.json.Encoder()


def encode_state(game: Game[Any], state: Any, *, verify: bool = True) -> bytes:
    try:
        encoded = _ENCODER.encode(state)
        if len(encoded) > limits.STATE_BYTES:
            raise BrokenRules(f"grew the state past {limits.STATE_BYTES} bytes")
        # Writing checks no type, and a match whose state does not read back could never be loaded again.
        reads_back = not verify or game.state_decoder.decode(encoded) == state
    except (TypeError, ValueError, msgspec.MsgspecError):
        raise BrokenRules("left a value in the state that does not match its field's type") from None
    if not reads_back:
        raise BrokenRules("left a value in the state that would not read back from JSON as it is")
    return encoded


def decode_state(game: Game[Any], stored: bytes) -> Any:
    return game.state_decoder.decode(stored)
