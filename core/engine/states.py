"""A game's state as stored JSON. What is written must read back as it was, or the change fails."""

from typing import Any

from pydantic_core import PydanticSerializationError

from turnkeep import limits
from turnkeep.engine.failures import BrokenRules
from turnkeep.game import Game


def encode_state(game: Game[Any], state: Any) -> bytes:
    try:
        encoded = game.state_adapter.serializer.to_json(state, warnings="error")
    except PydanticSerializationError:
        raise BrokenRules("left a value in the state that does not match its field's type") from None
    if len(encoded) > limits.STATE_BYTES:
        raise BrokenRules(f"grew the state past {limits.STATE_BYTES} bytes")
    # The serializer lets None, NaN and a wrong literal through, and the match could then never be loaded.
    if not _reads_back(game, state, encoded):
        raise BrokenRules("left a value in the state that would not read back from JSON as it is")
    return encoded


def decode_state(game: Game[Any], stored: bytes) -> Any:
    return game.state_adapter.validator.validate_json(stored)


def _reads_back(game: Game[Any], state: Any, encoded: bytes) -> bool:
    try:
        return bool(decode_state(game, encoded) == state)
    except ValueError:
        return False
