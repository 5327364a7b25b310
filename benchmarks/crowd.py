"""The signed-in spectators of one match, in a process of their own.

Each line of input names a method of `Crowd`, and is answered by a line with the number of frames missed so far.
"""

import asyncio
import contextlib
import itertools
import os
import sys
from pathlib import Path
from typing import Any

import orjson

from turnkeep.client.sockets import TEXT, open_socket
from turnkeep.hosting import serving
from turnkeep_lab.load.session import Session, for_each

CHAT_LINES = 20
_CHAT_GAP_S = 0.1
# More would overflow the listening socket's backlog.
_CONNECTING_AT_ONCE = 2000
_PATIENCE_S = 120
_NICEST = 19
_AUTOGROUP = Path("/proc/self/autogroup")


class Spectator:
    def __init__(self, url: str, match_id: str, token: str) -> None:
        self.token = token
        self.missed = self.lines = 0
        self._url, self._match_id = url, match_id
        self._seq = 0
        self._asked: dict[str, Any] = {}
        self._answered = asyncio.Event()

    async def connect(self) -> None:
        while True:
            # On a machine with no CPU to spare, this process may be too slow for the client's time limit.
            with contextlib.suppress(TimeoutError):
                self.transport = await open_socket(self._url, self._on_message)
                break
        self._send({"op": "auth", "token": self.token})

    async def watch(self) -> None:
        self._seq = 0
        await self._ask({"op": "watch", "match": self._match_id})

    async def follow_chat(self) -> None:
        await self._ask({"op": "follow", "chat": self._match_id, "room": "spectators"})

    async def until_lines(self, count: int) -> None:
        while self.lines < count:
            self._answered.clear()
            await self._answered.wait()

    async def _ask(self, message: dict[str, Any]) -> None:
        self._asked = message
        self._answered.clear()
        self._send(message)
        await self._answered.wait()

    def _send(self, message: dict[str, Any]) -> None:
        self.transport.send(TEXT, orjson.dumps(message))

    def _on_message(self, message: dict[str, Any]) -> None:
        if (op := message["op"]) in ("frame", "snapshot"):
            if self._seq:
                self.missed += abs(message["seq"] - self._seq - (op == "frame"))
            if self._seq or op == "snapshot":
                self._seq = message["seq"]
        elif op == "refused":
            # A busy gateway sheds new spectators, and clients then try again.
            asyncio.get_running_loop().call_later(message["retry_after_ms"] / 1000, self._send, self._asked)
        self.lines += op == "notice"
        if op in ("snapshot", "following", "notice"):
            self._answered.set()


class Crowd:
    def __init__(self, session: Session, match_id: str, spectators: list[Spectator]) -> None:
        self.spectators = spectators
        self._session, self._match_id = session, match_id

    async def arrive(self) -> None:
        connecting = asyncio.Semaphore(_CONNECTING_AT_ONCE)

        async def arrive(spectator: Spectator) -> None:
            async with connecting:
                await spectator.connect()
            await spectator.watch()

        await asyncio.gather(*map(arrive, self.spectators))

    async def watch(self) -> None:
        pass

    async def ask_for_snapshots(self) -> None:
        await asyncio.gather(*(spectator.watch() for spectator in self.spectators))

    async def chat(self) -> None:
        await asyncio.gather(*(spectator.follow_chat() for spectator in self.spectators))
        for author in itertools.islice(itertools.cycle(self.spectators), CHAT_LINES):
            line = {"room": "spectators", "text": "What a move!"}
            await self._session.request("POST", f"/v1/matches/{self._match_id}/chat", author.token, body=line)
            await asyncio.sleep(_CHAT_GAP_S)
        for spectator in self.spectators:
            await spectator.until_lines(CHAT_LINES)

    async def reconnect(self) -> None:
        for spectator in self.spectators:
            spectator.transport.disconnect(graceful=False)
        await self.arrive()


async def main(url: str, match_id: str, count: int) -> None:
    async with contextlib.aclosing(Session([url])) as session:
        await for_each(range(count), lambda _: session.sign_up())
        crowd = Crowd(session, match_id, [Spectator(url, match_id, await session.guest()) for _ in range(count)])
        _lower_priority()
        print(0, flush=True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            async with asyncio.timeout(_PATIENCE_S):
                await getattr(crowd, line.strip())()
            print(sum(spectator.missed for spectator in crowd.spectators), flush=True)


def _lower_priority() -> None:
    """Real spectators take no CPU from the servers.

    Linux may share the CPU among sessions first, and each server has its own. A process's niceness then counts only
    within its session, so this one starts a session and lowers that too. See "autogroup" in sched(7).
    """
    os.setsid()
    os.nice(_NICEST)
    if _AUTOGROUP.exists():
        _AUTOGROUP.write_text(str(_NICEST))


if __name__ == "__main__":
    serving.run(main(sys.argv[1], sys.argv[2], int(sys.argv[3])))
