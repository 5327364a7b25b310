"""Inboxes of notices: a player's own, and each board's. A new notice rings on the channel of the inbox's name."""

from dataclasses import dataclass
from typing import Any

from turnkeep.engine.formats import read_versioned
from turnkeep.store.keys import Slot
from turnkeep.store.link import Link


@dataclass(frozen=True, slots=True)
class Notice:
    number: int
    fields: dict[str, Any]
    caller: str | None

    def as_json(self) -> dict[str, Any]:
        return {"id": self.number, **self.fields}


def inbox_of(owner: Slot) -> str:
    return owner.key("notices")


async def newest_notices(link: Link, inbox: str, offset: int, limit: int) -> list[Notice]:
    return _notices(await link.call(("ZRANGE", inbox, offset, offset + limit - 1, "REV")))


async def notices_after(link: Link, inbox: str, number: int) -> list[Notice]:
    return _notices(await link.call(("ZRANGE", inbox, f"({number}", "+inf", "BYSCORE")))


def _notices(members: list[bytes]) -> list[Notice]:
    notices = []
    for member in members:
        number, _, stored = member.partition(b" ")
        fields = read_versioned(stored)
        notices.append(Notice(int(number), fields["notice"], fields.get("caller")))
    return notices
