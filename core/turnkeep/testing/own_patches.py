"""Checks that a game's own patch sends nothing but what its view shows, even in a value that a later one overwrites."""

from typing import Any

from turnkeep.patch import Patch
from turnkeep.testing.findings import Finding, expect_same


def check_paths(patch: Patch, old: dict[str, Any], new: dict[str, Any]) -> None:
    """It takes a whole frame's patch and the match's documents, and passes whatever a diff would send."""
    for operation in patch:
        path, text = operation["path"], f"@game.patch sends a value at {operation['path']} that the view does not show."
        if operation["op"] == "replace":
            _value_at(old, path)
            expect_same("patches", text, operation["value"], _value_at(new, path))
        elif path.endswith("/-"):
            items = _value_at(new, path.removesuffix("/-"))
            if type(items) is not list or operation["value"] not in items:
                raise Finding("patches", text)


def _value_at(document: Any, path: str) -> Any:
    for token in path.split("/")[1:]:
        children = {str(index): item for index, item in enumerate(document)} if type(document) is list else document
        key = token.replace("~1", "/").replace("~0", "~")
        if type(children) is not dict or key not in children:
            raise Finding("patches", f"@game.patch names {path}, which the view must have both before and after.")
        document = children[key]
    return document
