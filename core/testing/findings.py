"""How a check says that it failed, and where two things first differ."""

from collections.abc import Iterator
from typing import Any

import msgspec

from turnkeep.testing.steps import Step

_SHOWN_CHARS = 200
_MISSING = "(nothing)"


class Finding(Exception):
    """A failed check. `trial` is the step that showed it, if that was tried beside the match and not played in it."""

    def __init__(self, check: str, text: str, trial: Step | None = None) -> None:
        super().__init__(text)
        self.check = check
        self.trial = trial


def comparable(value: Any) -> Any:
    """Plain data in which sets are sorted, since their order means nothing."""
    return msgspec.json.decode(msgspec.json.encode(msgspec.to_builtins(value, str_keys=True, order="deterministic")))


def expect_same(check: str, text: str, first: Any, second: Any, trial: Step | None = None) -> None:
    # Python holds that True equals 1. JSON does not.
    if msgspec.json.encode(first) != msgspec.json.encode(second):
        for path, one, other in _differences(first, second, ""):
            raise Finding(check, f"{text}\nFirst difference at {path}: {_shown(one)}, then {_shown(other)}", trial)


def _differences(first: Any, second: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    if type(first) is list and type(second) is list:
        first, second = dict(enumerate(first)), dict(enumerate(second))
    if type(first) is dict and type(second) is dict:
        for key in first | second:
            yield from _differences(first.get(key, _MISSING), second.get(key, _MISSING), f"{path}/{key}")
    elif first != second or (type(first) is bool) != (type(second) is bool):
        yield path, first, second


def _shown(value: Any) -> str:
    text = value if value is _MISSING else repr(value)
    return text if len(text) <= _SHOWN_CHARS else text[:_SHOWN_CHARS] + "…"
