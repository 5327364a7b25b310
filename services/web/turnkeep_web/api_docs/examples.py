"""The requests that /docs fills in. A value such as `$match` is replaced by static/values.js when it is sent."""

import re
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]

_REDIRECT = "https://example.com/signed-in"

# What an `id` in a path stands for, by the part of the path before it.
IDS = {
    "matches": "$match",
    "chats": "$match",
    "players": "$me",
    "parties": "$party",
    "tickets": "$ticket",
    "tournaments": "$tournament",
}


def bodies(game: str, options: Json) -> dict[str, Json]:
    """By operation. Any other gets the least that its schema allows."""
    tournament = {"name": "Friday Swiss", "game": game, "format": "swiss", "rounds": 3}
    far_off_ms = int(datetime(datetime.now(UTC).year + 3, 1, 1, tzinfo=UTC).timestamp() * 1000)
    document: Json = {"value": {}}
    return {
        "sign_up": {"name": "$name"},
        "set_password": {"password": "$password"},
        "sign_in": {"name": "$name", "password": "$password"},
        "create_match": {"game": game, "options": options},
        "say": {"text": "Good luck!"},
        "create_ticket": {"game": game},
        "say_to_party": {"text": "Ready?"},
        "create_tournament": tournament,
        "create_tournament_as_server": tournament,
        "correct_tournament": {"number": 0, "places": [1, 2]},
        "correct_tournament_as_server": {"number": 0, "places": [1, 2]},
        "put_series": {"tournament": tournament, "first_ms": far_off_ms, "every_s": 7 * 24 * 3600},
        "end_season": {"season": 1, "carry_percent": 50},
        "schedule_seasons": {"ends_ms": far_off_ms, "every_months": 3},
        "change_notification_settings": {"push": {"turn": True}},
        "set_email": {"address": "ann@example.com", "current_password": "$password"},
        "request_password_reset": {"address": "ann@example.com"},
        "reset_password": {"token": "FROM THE MAIL", "password": "$password"},
        "confirm_email": {"token": "FROM THE MAIL"},
        "check_confirmation": {"token": "FROM THE MAIL"},
        "check_password_reset": {"token": "FROM THE MAIL"},
        "start_code_flow": {"redirect_uri": _REDIRECT},
        "redeem_code": {"code": "FROM THE PROVIDER", "code_verifier": "v" * 43, "redirect_uri": _REDIRECT},
        "make_or_find_player": {"external_id": "example-1", "name": "Bob"},
        "link_external_id": {"external_id": "$name"},
        "arrange_match": {"game": game, "players": ["$me", "$other"]},
        "enter_player": {"player": "$other"},
        "invite_to_party": {"player": "$other"},
        "promote_in_party": {"player": "$other"},
        "remove_from_party": {"player": "$other"},
        "invite_to_tournament": {"players": ["$other"]},
        "invite_to_tournament_as_server": {"players": ["$other"]},
        "remove_from_tournament": {"entrant": "$other"},
        "remove_from_tournament_as_server": {"entrant": "$other"},
        "report": {"player": "$other", "reason": "name"},
        "ban": {"reason": "Trying the API", "duration_s": 60},
        "mute": {"reason": "Trying the API", "duration_s": 60},
        "put_document": document,
        "put_any_document": document,
    }


def least(schema: Json, definitions: Json, within: tuple[str, ...] = ()) -> Any:
    """The schema's own example, or else a small value with only the required fields."""
    if reference := schema.get("$ref"):
        name = reference.rpartition("/")[2]
        # A schema may refer to itself.
        return None if name in within else least(definitions[name], definitions, (*within, name))
    if listed := schema.get("examples") or schema.get("enum"):
        return listed[0]
    if "const" in schema:
        return schema["const"]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return least(choices[0], definitions, within)
    match schema.get("type"):
        case "object":
            return {name: least(schema["properties"][name], definitions, within) for name in schema.get("required", ())}
        case "array":
            items = schema.get("prefixItems") or [schema.get("items", {})] * schema.get("minItems", 0)
            return [least(item, definitions, within) for item in items]
        case "integer" | "number":
            return int(schema.get("minimum", schema.get("exclusiveMinimum", -1) + 1))
        case "string" if hexadecimal := re.fullmatch(r"\^\[0-9a-f\]\{(\d+)\}\$", schema.get("pattern", "")):
            return "0" * int(hexadecimal[1])
        case "string":
            return "text".ljust(schema.get("minLength", 0), "t")[: schema.get("maxLength")]
        case "boolean":
            return False
    return None
