"""A Redis master with one replica, and the connections to it. Calls and replies take time, and keep their order."""

import asyncio
from bisect import bisect_left
from collections import deque
from itertools import takewhile

import hiredis
from redis.exceptions import ConnectionError as RedisConnectionError

from tests.simulation.dataset import Dataset
from tests.simulation.scheduler import Process
from turnkeep.redis import scripts
from turnkeep.redis.durability import ALWAYS_SYNCED

_INFO = b"redis_version:8.0.0\r\naof_enabled:1\r\nconnected_slaves:1\r\n"
_SPLIT_PIPELINES = 0.2
_SLOW_PACKETS = 0.01
_RESET = object()


class Server:
    def __init__(self, scheduler, latency_s):
        self.scheduler = scheduler
        self.process = Process(scheduler, "redis")
        self.data = Dataset(self._publish)
        self.pipes = []
        self.calls = 0
        # It is called "before" and "after" each call, with the pipe and the call's name.
        self.on_call = lambda when, pipe, name: None
        self.down_until_s = 0.0
        # How much of the journal the replica is known to have, and the spans in which it took nothing.
        self.confirmed = 0
        self.replica_absences = [(0.0, 0.0)]
        self.abandoned_journals = []
        self._latency_s = latency_s
        self._script_names = {sha: name.removesuffix(".lua") for sha, name in scripts.NAME_BY_SHA.items()}

    def delay_s(self):
        random = self.scheduler.random
        return random.expovariate(1 / self._latency_s) * (20 if random.random() < _SLOW_PACKETS else 1)

    def name_of(self, call):
        return self._script_names.get(call[1], "script") if call[0] == b"EVALSHA" else call[0].decode()

    def restart(self, down_s, *, is_silent):
        """Keeps the data. If it is silent, clients find out only by their time-outs."""
        self.down_until_s = max(self.down_until_s, self.scheduler.now_s + down_s)
        self.data.scripts.clear()
        for pipe in list(self.pipes):
            pipe.cut(is_silent=is_silent)

    def roll_back(self, most_s):
        """The replica takes over, with all that WAIT has confirmed and any amount of the rest."""
        journal, random = self.data.journal, self.scheduler.random
        least = max(self.confirmed, bisect_left(journal, self.scheduler.wall_s() - most_s, key=lambda each: each.at_s))
        self.confirmed = random.choice([least, random.randint(least, len(journal))])
        self.abandoned_journals.append(journal)
        self.data.roll_back_to(self.confirmed)

    def _publish(self, channel, message):
        listeners = [pipe for pipe in self.pipes if channel in pipe.channels]
        for pipe in listeners:
            pipe.send_back([[b"smessage", channel, message]])
        return len(listeners)


class Pipe:
    """One TCP connection. What was sent before its client hung up still arrives, and runs."""

    def __init__(self, server, client):
        self.client = client
        self.channels = set()
        self.replies = deque()
        self.has_replies = asyncio.Event()
        self._server = server
        self._arrived = deque()
        self._is_cut = False
        self._holds = 0
        self._written = 0
        self._last_call_s = self._last_reply_s = 0.0
        server.pipes.append(self)
        client.on_death.append(self.channels.clear)

    def send(self, calls):
        server, random = self._server, self._server.scheduler.random
        # Other clients' calls can come between two parts of a pipeline.
        split = random.randrange(len(calls)) if random.random() < _SPLIT_PIPELINES else 0
        for part in filter(None, (calls[:split], calls[split:])):
            self._last_call_s = max(self._last_call_s, server.scheduler.now_s + server.delay_s())
            server.process.call_at(self._last_call_s, self._arrive, part)

    def send_back(self, replies):
        self._last_reply_s = max(self._last_reply_s, self._server.scheduler.now_s + self._server.delay_s())
        self.client.call_at(self._last_reply_s, self._deliver, replies)

    def cut(self, *, is_silent=False):
        if not self._is_cut:
            self._is_cut = True
            self._server.pipes.remove(self)
            if not is_silent:
                self.send_back([_RESET])

    def delay(self, seconds, then=lambda: None):
        self._holds += 1
        self._server.process.call_later(seconds, self._resume, then)

    def _resume(self, then):
        self._holds -= 1
        if not self._is_cut:
            then()
            self._work()

    def _deliver(self, replies):
        self.replies += replies
        self.has_replies.set()

    def _arrive(self, calls):
        self._arrived += calls
        self._work()

    def _work(self):
        server, replies = self._server, []
        while self._arrived and not (self._is_cut or self._holds):
            name = server.name_of(self._arrived[0])
            server.on_call("before", self, name)
            if self._is_cut or self._holds:
                break
            server.calls += 1
            server.scheduler.note(self.client.name, name)
            replies += self._answer(name, self._arrived.popleft())
            server.on_call("after", self, name)
        if replies and not self._is_cut:
            self.send_back(replies)

    def _answer(self, name, call):
        server = self._server
        match name:
            case "WAIT":
                self._wait_for_the_replica(int(call[2]) / 1000)
                return []
            case "SSUBSCRIBE" | "SUNSUBSCRIBE":
                (self.channels.add if name == "SSUBSCRIBE" else self.channels.discard)(call[1])
                return [[call[0].lower(), call[1], len(self.channels)]]
            case "PING":
                return [[b"pong", b""] if self.channels else b"PONG"]
            case "INFO":
                return [_INFO]
            case "ACL":
                return [b"OK"]
            case "CONFIG":
                return [[part for setting in ALWAYS_SYNCED.items() for part in setting]]
        reply = server.data.execute(server.scheduler.wall_s(), self.client.role, name, call)
        if server.data.journal[-1].writes:
            self._written = len(server.data.journal)
        return [reply]

    def _wait_for_the_replica(self, limit_s):
        """Like Redis's WAIT, it promises nothing of what came after this connection's last write."""
        server = self._server

        def confirm():
            server.confirmed = max(server.confirmed, self._written)
            self.send_back([1])

        wait_s = max(0, server.replica_absences[-1][1] - server.scheduler.now_s) + server.delay_s()
        self.delay(min(wait_s, limit_s), confirm if wait_s < limit_s else lambda: self.send_back([0]))


class Connection:
    """As much of redis-py's asyncio connection as turnkeep.redis uses."""

    def __init__(self, server, client):
        self._server = server
        self._client = client
        self._pipe = None

    @property
    def is_connected(self):
        return self._pipe is not None

    async def connect(self):
        await asyncio.sleep(self._server.delay_s())
        if self._client.time() < self._server.down_until_s:
            raise RedisConnectionError("Connection refused.")
        self._pipe = Pipe(self._server, self._client)

    async def disconnect(self, nowait):
        if self._pipe:
            self._pipe.channels.clear()
        self._pipe = None

    async def send_packed_command(self, packed, check_health):
        if not self._pipe:
            await self.connect()
        reader = hiredis.Reader()
        reader.feed(packed)
        calls = list(iter(reader.gets, False))
        # Scripts are loaded in the order of a set, which changes with PYTHONHASHSEED.
        loads = sorted(takewhile(lambda call: call[0] == b"SCRIPT", calls))
        self._pipe.send(loads + calls[len(loads) :])

    async def read_response(self):
        pipe = self._pipe
        while not pipe.replies:
            pipe.has_replies.clear()
            await pipe.has_replies.wait()
        reply = pipe.replies.popleft()
        if reply is _RESET:
            await self.disconnect(nowait=True)
            raise RedisConnectionError("Connection closed by server.")
        if isinstance(reply, Exception):
            raise reply
        return reply
