"""Limits on what a connection may buffer, and for how long, with the gateway's HTTP protocol under a plain app."""

import asyncio
import contextlib
import socket

import psutil
import pytest
import uvicorn
import uvloop

from tests.support.processes import PATIENCE_S, eventually
from turnkeep import limits
from turnkeep_gateway.http.protocol import BoundedHttp
from turnkeep_gateway.http.send_queues import SendQueues, bound_kernel_queues
from turnkeep_gateway.overload.low_priority import LowPriority

MIB = 2**20


async def app(scope, receive, send):
    await send({"type": "http.response.start", "status": 200})
    while scope["path"] == "/endless":
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(0.001):
                if (await receive())["type"] == "http.disconnect":
                    return
        await send({"type": "http.response.body", "body": bytes(MIB // 16), "more_body": True})
    await send({"type": "http.response.body", "body": bytes(int(scope["path"][1:]))})


class Server:
    def __init__(self, listener, server, clients):
        self.address, self.server, self._clients = listener.getsockname(), server, clients

    def connect(self, sent=b""):
        client = self._clients.enter_context(socket.socket())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.settimeout(PATIENCE_S)
        client.connect(self.address)
        client.sendall(sent)
        return client

    async def get(self, path, headers=b"", times=1):
        """Returns once the answer has begun."""
        client = self.connect(b"GET %s HTTP/1.1\r\n%s\r\n" % (path, headers) * times)
        await asyncio.to_thread(client.recv, 1)
        return client

    def is_open(self, client):
        """Whether the kernel has our end, even if no process does."""
        ends = self.address, client.getsockname()
        return any((found.laddr, found.raddr) == ends for found in psutil.net_connections("tcp4"))


@pytest.fixture
def run(caplog):
    async def serving(test):
        http = BoundedHttp.sharing(SendQueues(), LowPriority(()))
        config = uvicorn.Config(app, http=http, lifespan="off", log_config=None)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            bound_kernel_queues(listener)
            server = uvicorn.Server(config)
            task = asyncio.create_task(server.serve([listener]))
            try:
                with contextlib.ExitStack() as clients:
                    await test(Server(listener, server, clients))
            finally:
                server.should_exit = True
                await task

    def run(test):
        uvloop.run(serving(test))
        assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []

    return run


async def read_to_the_end(client):
    with client.makefile("rb") as stream:
        return await asyncio.to_thread(stream.read)


@pytest.mark.parametrize("is_reused", [False, True])
@pytest.mark.parametrize("sent", [b"\r\n", b"GET /0 HT"])
def test_a_connection_that_sends_no_whole_request_is_closed(run, monkeypatch, sent, is_reused):
    async def test(served):
        client = await served.get(b"/0") if is_reused else served.connect()
        client.sendall(sent)
        assert b"HTTP" not in await read_to_the_end(client)

    monkeypatch.setattr(limits, "REQUEST_WAIT_S", 0.2)
    run(test)


def test_a_connection_that_sends_nothing_is_closed_and_one_that_is_being_answered_is_not(run, monkeypatch):
    async def test(served):
        answered = await served.get(b"/endless")
        assert await read_to_the_end(served.connect()) == b""
        with answered.makefile("rb") as stream:
            assert len(await asyncio.to_thread(stream.read, MIB)) == MIB

    monkeypatch.setattr(limits, "REQUEST_WAIT_S", 0.2)
    run(test)


def test_unread_responses_share_one_limit_and_the_oldest_are_dropped(run, monkeypatch):
    async def test(served):
        clients = [await served.get(b"/%d" % MIB, b"Connection: close\r\n") for _ in range(5)]
        await eventually(
            lambda: [served.is_open(client) for client in clients] == [False] * 2 + [True] * 3, "two drops"
        )
        assert len(await read_to_the_end(clients[-1])) > MIB

    monkeypatch.setattr(limits, "UNSENT_BYTES_PER_GATEWAY", 4 * MIB)
    run(test)


def test_a_client_that_reads_nothing_is_dropped(run, monkeypatch):
    async def test(served):
        clients = [
            await served.get(b"/%d" % MIB),
            await served.get(b"/%d" % MIB, times=3),
            await served.get(b"/endless"),
            await served.get(b"/30000", b"Connection: close\r\n"),
        ]
        await eventually(lambda: not any(map(served.is_open, clients)), "the kernel to free the connections")
        await eventually(lambda: not served.server.server_state.tasks, "the answers to end")

    monkeypatch.setattr(limits, "STALLED_CLIENT_S", 1)
    run(test)
