"""A player's exports: one for each game and format, first as a request and then with its file."""

import secrets
from dataclasses import dataclass
from typing import NamedTuple, Self

from turnkeep import limits
from turnkeep.jobs.pending import EXPORTS, add_call, wake_call
from turnkeep.redis import RedisRouter, Script
from turnkeep.runtime.deployment import Deployment

REQUEST_EXPORT = Script("jobs/request_export")
FINISH_EXPORT = Script("jobs/finish_export")

_KEPT_MS = limits.EXPORT_KEPT_S * 1000


class Subject(NamedTuple):
    player: str
    game: str
    format: str


class Request(NamedTuple):
    subject: Subject
    id: str

    @classmethod
    def from_job(cls, job: str) -> Self:
        player, game, format_name, request_id = job.split()
        return cls(Subject(player, game, format_name), request_id)

    @property
    def job(self) -> str:
        """As it is stored in the pending set."""
        return " ".join((*self.subject, self.id))


@dataclass(frozen=True, slots=True)
class Progress:
    id: str
    offset: int
    # The rest are None until the file is ready.
    matches: int | None
    left_out: int | None
    next_offset: int | None


class Exports:
    def __init__(self, router: RedisRouter, deployment: Deployment) -> None:
        self._router = router
        self._deployment = deployment

    async def request(self, subject: Subject, offset: int) -> None:
        """Replaces the subject's last export, unless the same request is still pending."""
        stored_id = await self._router.call(REQUEST_EXPORT(self._keys(subject), secrets.token_hex(6), offset, _KEPT_MS))
        keys, now_ms = self._deployment.keys, self._deployment.now_ms()
        add = add_call(keys, EXPORTS, Request(subject, stored_id.decode()).job, now_ms)
        drop_expired = "ZREMRANGEBYSCORE", keys.jobs.key(EXPORTS), "-inf", now_ms - _KEPT_MS
        await self._router.call_all([add, drop_expired, wake_call(keys, EXPORTS)])

    async def restart(self, subject: Subject) -> None:
        """Discards the file, or the work on it, and requests it again."""
        if progress := await self.progress(subject):
            await self._router.call(("DEL", self._keys(subject)[0]))
            await self.request(subject, progress.offset)

    async def progress(self, subject: Subject) -> Progress | None:
        call = "HMGET", self._keys(subject)[0], "id", "offset", "matches", "left_out", "next_offset"
        request_id, offset, *counts = await self._router.call(call)
        if request_id is None:
            return None
        return Progress(request_id.decode(), int(offset), *(int(count) if count else None for count in counts))

    async def file(self, subject: Subject) -> bytes | None:
        """Compressed with gzip."""
        stored: bytes | None = await self._router.call(("HGET", self._keys(subject)[0], "file"))
        return stored

    async def finish(self, request: Request, file: bytes, matches: int, left_out: int, next_offset: int | None) -> None:
        counts = matches, left_out, next_offset or ""
        await self._router.call(FINISH_EXPORT(self._keys(request.subject), request.id, _KEPT_MS, file, *counts))

    def _keys(self, subject: Subject) -> tuple[str, str]:
        return self._deployment.keys.player(subject.player).guarded(f"export:{subject.game}:{subject.format}")
