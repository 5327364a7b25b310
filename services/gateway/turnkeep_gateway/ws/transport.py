"""The WebSocket's transport: picows, under uvicorn's HTTP server.

An ASGI route costs a task switch, a queue and several dictionaries for each message, and more CPU than
the rest of the gateway's share of a move. So uvicorn hands an upgraded connection to `Upgrade`, and from
then on picows calls `Socket` straight from the event loop.

A player's messages are handled at once. What a crowd can send by the thousand waits in a low-priority queue.
"""

import asyncio
import logging
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import Any, cast

import picows.picows
from uvicorn.server import ServerState

from turnkeep import limits
from turnkeep.refusals import Refused
from turnkeep_gateway.http.problems import MEDIA_TYPE, problem
from turnkeep_gateway.http.send_queues import UNCOUNTED_BYTES, SendQueues, drop
from turnkeep_gateway.overload.low_priority import LowPriority
from turnkeep_gateway.settings import GatewaySettings, network_of
from turnkeep_gateway.ws.connection import ClientConnection, CloseCode, Transport
from turnkeep_gateway.ws.registry import ConnectionRegistry

PATH = b"/v1/ws"

# An enum's member is slow to look up.
_TEXT = picows.WSMsgType.TEXT
_IDLE_PING_S = 30
_LINGER_S = 1
_READ_BUFFER_BYTES = 2048
# A socket with this many messages waiting, or a large one, is served at once. So the queue holds little.
_MOST_WAITING = 8
_LARGEST_WAITING_BYTES = 512

# Makes the connection for a new socket, given the address that its rate limit counts by.
Connect = Callable[[Transport, str], ClientConnection]


class Socket(picows.WSListener):
    def __init__(
        self, connect: Connect, address: str, queues: SendQueues, low_priority: LowPriority, open_sockets: set[Any]
    ) -> None:
        self._low_priority = low_priority
        self._waiting: list[bytes] = []
        self._queues = queues
        self._connect = connect
        self._address = address
        # uvicorn's own set, through which it shuts them down.
        self._open_sockets = open_sockets
        self._fragments: bytearray | None = None
        self._is_writable = True
        self._has_close_frame = False

    def on_ws_connected(self, transport: picows.WSTransport) -> None:
        self._transport = transport
        self._is_behind = transport.underlying_transport.get_write_buffer_size() > UNCOUNTED_BYTES
        self._connection = self._connect(self, self._address)
        self._open_sockets.add(self)

    def on_ws_frame(self, transport: picows.WSTransport, frame: picows.WSFrame) -> None:
        kind = frame.msg_type
        if kind == _TEXT and frame.fin and self._fragments is None:
            if self._connection.is_playing and not self._waiting:
                self._connection.receive(frame.get_payload_as_bytes())
            else:
                self._receive_after_players(frame.get_payload_as_bytes())
            return
        self._receive_waiting()
        if kind == picows.WSMsgType.CLOSE:
            if not self._has_close_frame:
                self._has_close_frame = True
                code = frame.get_close_code() or picows.WSCloseCode.OK
                self._low_priority.add("messages", partial(self._disconnect, code, ""))
        elif kind == picows.WSMsgType.PING:
            # Not left to picows, since pongs can pile up as well.
            if self._is_writable and not transport.underlying_transport.is_closing():
                transport.send_pong(frame.get_payload_as_bytes())
                self._count_unsent()
        elif kind != picows.WSMsgType.PONG:
            self._add_fragment(frame)

    def on_ws_disconnected(self, transport: picows.WSTransport) -> None:
        self._is_writable = False
        self._waiting.clear()
        self._open_sockets.discard(self)
        self._queues.forget(transport.underlying_transport)
        self._connection.end()
        # It refers to this socket, and a reference cycle would keep both in memory.
        del self._connection

    def pause_writing(self) -> None:
        self._is_behind = True

    def resume_writing(self) -> None:
        self._is_behind = False
        self._queues.forget(self._transport.underlying_transport)

    def write(self, messages: list[bytes]) -> None:
        if not self._is_writable:
            return
        if self._is_behind and self._transport.underlying_transport.is_closing():
            return
        if len(messages) == 1:
            self._transport.send(_TEXT, messages[0])
        elif not self._transport.is_close_frame_sent:
            # picows would make a system call for each message.
            self._transport.underlying_transport.write(
                b"".join(_header(len(message)) + message for message in messages)
            )
        if self._is_behind:
            self._count_unsent()

    def close(self, code: CloseCode, reason: str) -> None:
        self._disconnect(picows.WSCloseCode(code), reason)

    def shutdown(self) -> None:
        """Called by uvicorn as the gateway stops."""
        self._connection.flush()
        self.close(CloseCode.RESTARTING, "restarting")
        self._connection.end()

    def retire(self, within: float) -> None:
        """Called by uvicorn before `shutdown`. A WebSocket has no way to announce that it will close."""

    def _receive_after_players(self, text: bytes) -> None:
        """What may be a command never waits, since its player's clock may be running."""
        self._waiting.append(text)
        if b"command" in text or len(self._waiting) >= _MOST_WAITING or len(text) > _LARGEST_WAITING_BYTES:
            self._receive_waiting()
        elif len(self._waiting) == 1:
            self._low_priority.add("messages", self._receive_waiting)

    def _receive_waiting(self) -> None:
        try:
            while self._waiting:
                self._connection.receive(self._waiting.pop(0))
        except Exception:
            # As picows does when one of its own callbacks fails.
            self._disconnect(picows.WSCloseCode.INTERNAL_ERROR, "")
            raise

    def _count_unsent(self) -> None:
        transport = self._transport.underlying_transport
        if transport.get_write_buffer_size() > limits.UNSENT_BYTES_PER_SOCKET:
            # A close frame would only queue behind the rest, so none is sent.
            self._is_writable = False
            drop(transport)
        elif self._is_behind:
            self._queues.count(transport)

    def _add_fragment(self, frame: picows.WSFrame) -> None:
        if (frame.msg_type == picows.WSMsgType.CONTINUATION) != (self._fragments is not None):
            self._disconnect(picows.WSCloseCode.PROTOCOL_ERROR, "fragments out of order")
            return
        fragments = self._fragments or bytearray()
        fragments += frame.get_payload_as_memoryview()
        self._fragments = None if frame.fin else fragments
        if len(fragments) > limits.MESSAGE_BYTES:
            self._fragments = None
            refusal = Refused("too_large", f"A message has at most {limits.MESSAGE_BYTES} bytes.")
            self._connection.close_with(refusal, CloseCode.TOO_LARGE)
        elif frame.fin:
            self._connection.receive(bytes(fragments))

    def _disconnect(self, code: picows.WSCloseCode, reason: str) -> None:
        if self._is_writable:
            self._is_writable = False
            self._transport.send_close(code, reason.encode())
            self._transport.disconnect()
            # A graceful close waits for the client to read, and it may never.
            asyncio.get_running_loop().call_later(_LINGER_S, drop, self._transport.underlying_transport)


class _Protocol(picows.picows.WSProtocol):  # type: ignore[name-defined, misc]
    __slots__ = ("low_priority",)

    def eof_received(self) -> bool:
        """Closes the socket later, since a crowd leaves all at once."""
        self.low_priority.add("messages", self.transport.underlying_transport.close)
        return True


class Upgrade(asyncio.Protocol):
    """Given to uvicorn as its WebSocket protocol. It handles the upgrade request, and then hands over to picows."""

    connect: Connect
    registry: ConnectionRegistry
    settings: GatewaySettings
    queues: SendQueues
    low_priority: LowPriority

    @classmethod
    def to(
        cls,
        connect: Connect,
        registry: ConnectionRegistry,
        settings: GatewaySettings,
        queues: SendQueues,
        low_priority: LowPriority,
    ) -> "type[Upgrade]":
        """uvicorn takes a class and constructs it itself, so these become attributes of a subclass."""
        shared = {"connect": staticmethod(connect), "registry": registry, "settings": settings, "queues": queues}
        return type(cls.__name__, (cls,), shared | {"low_priority": low_priority})

    def __init__(self, server_state: ServerState, **_others: object) -> None:
        self._open_sockets = server_state.connections

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        protocol = _Protocol(
            host_port=None,
            ws_path=None,
            is_client_side=False,
            ws_listener_factory=self._accept,
            logger=logging.getLogger("picows.server"),
            disconnect_on_exception=True,
            websocket_handshake_timeout=5,
            enable_auto_ping=True,
            auto_ping_idle_timeout=_IDLE_PING_S,
            auto_ping_reply_timeout=_IDLE_PING_S,
            auto_ping_strategy=picows.WSAutoPingStrategy.PING_WHEN_IDLE,
            enable_auto_pong=False,
            max_frame_size=limits.MESSAGE_BYTES,
            extra_headers=None,
            read_buffer_init_size=_READ_BUFFER_BYTES,
        )
        protocol.low_priority = self.low_priority
        # The event loop chooses between plain and buffered reads when reading starts, so reading is restarted.
        self._transport.pause_reading()
        self._transport.set_protocol(protocol)
        protocol.connection_made(self._transport)
        while data and not self._transport.is_closing():
            buffer = memoryview(protocol.get_buffer(len(data)))
            size = min(len(buffer), len(data))
            buffer[:size], data = data[:size], data[size:]
            protocol.buffer_updated(size)
        if not self._transport.is_closing():
            self._transport.resume_reading()

    def _accept(self, request: picows.WSUpgradeRequest) -> picows.WSListener | picows.WSUpgradeResponseWithListener:
        if request.path.partition(b"?")[0] != PATH:
            return _reject(Refused("not_found", f"The WebSocket is at {PATH.decode()}."))
        if self.registry.is_full:
            return _reject(Refused("unavailable", "This gateway has too many connections."))
        peer = self._transport.get_extra_info("peername")
        address = self.settings.client_address(peer[0] if peer else "", request.headers.getall("X-Forwarded-For", []))
        return Socket(self.connect, network_of(address), self.queues, self.low_priority, self._open_sockets)


def _header(size: int) -> bytes:
    """The header of an unfragmented text message from a server, as in RFC 6455, section 5.2."""
    if size < 126:
        return bytes((0x81, size))
    return b"\x81\x7e" + size.to_bytes(2) if size < 2**16 else b"\x81\x7f" + size.to_bytes(8)


def _reject(refusal: Refused) -> picows.WSUpgradeResponseWithListener:
    answer = problem(refusal)
    response = picows.WSUpgradeResponse.create_error_response(HTTPStatus(refusal.status), bytes(answer.body))
    response.headers["Content-Type"] = MEDIA_TYPE
    if "Retry-After" in answer.headers:
        response.headers["Retry-After"] = answer.headers["Retry-After"]
    return picows.WSUpgradeResponseWithListener(response, None)
