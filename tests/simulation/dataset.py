"""Redis's data: fakeredis's commands, the product's scripts in Lua 5.1, and a journal to roll back by.

The scripts do not go through fakeredis's EVAL, which compiles each one anew and does not know `#!lua`.
"""

import hashlib
import json
import weakref
from functools import cache, partial
from typing import NamedTuple

import redis
from fakeredis import FakeServer
from fakeredis._helpers import SimpleError
from fakeredis._socket import FakeSocket
from fakeredis.commands_mixins.scripting_mixin import _cjson_python_to_lua
from fakeredis.model import is_write_command
from lupa import lua51
from redis.exceptions import NoScriptError, ResponseError

_IN_A_FUNCTION = b"return function(redis, KEYS, ARGV) %s\nend"
_lua = lua51.LuaRuntime(encoding=None)
_lua.globals()[b"cjson"] = _lua.table_from(
    {b"decode": lambda text: _lua.table_from(_cjson_python_to_lua(json.loads(text)), recursive=True)}
)


class Executed(NamedTuple):
    at_s: float
    role: str
    name: str
    call: list[bytes]
    # The write commands that it ran, as a replica would get them.
    writes: list[list[bytes]]
    # The channels that it published on.
    publishes: list[bytes]


class Dataset:
    def __init__(self, publish):
        self.journal: list[Executed] = []
        self.scripts = {}
        self._publish = publish
        server = FakeServer()
        self._socket = FakeSocket(server, 0, client_class=redis.Redis)
        # Its commands expect the lock to be held, and nobody else wants it.
        server.lock.acquire()
        # Python's collector cannot see into Lua, so a strong reference would keep every finished simulation alive.
        call = partial(Dataset._call_from_lua, weakref.proxy(self))
        self._redis_in_lua = _lua.table_from({b"call": call, b"pcall": call})
        self._writes = []

    def execute(self, at_s, role, name, call):
        """Returns the reply. Any error but NOSCRIPT, or one that a script returns, is raised as a fault."""
        self._socket._db.time, self._writes = at_s, []
        self.journal.append(Executed(at_s, role, name, call, self._writes, []))
        if call[0] == b"SCRIPT":
            return self.load(call[2])
        if call[0] != b"EVALSHA":
            return self._socket._decode_result(self._run(call))
        if call[1] not in self.scripts:
            return NoScriptError("No matching script.")
        first_argument = 3 + int(call[2])
        keys, arguments = _lua.table_from(call[3:first_argument]), _lua.table_from(call[first_argument:])
        return _from_lua(self.scripts[call[1]](self._redis_in_lua, keys, arguments))

    def load(self, source):
        sha = hashlib.sha1(source, usedforsecurity=False).hexdigest().encode()
        self.scripts[sha] = _compiled(source)
        return sha

    def peek(self, command, key, *arguments):
        """A read for the checks, which leaves no trace."""
        return self._socket._decode_result(self._run([command.encode(), key.encode(), *arguments]))

    def roll_back_to(self, length):
        self._socket._db.clear()
        self.journal, self._writes = self.journal[:length], []
        for executed in self.journal:
            self._socket._db.time = executed.at_s
            for write in executed.writes:
                self._run(write)

    def _run(self, call):
        command = call[0].decode().lower()
        if command == "spublish":
            self.journal[-1].publishes.append(call[1])
            return self._publish(call[1], call[2])
        reply = self._socket._run_command(*self._socket._name_to_func(command), call[1:], False)
        if isinstance(reply, SimpleError):
            raise AssertionError(f"Redis refuses {call}: {reply.value}")
        if command == "xadd" and reply and b"*" in call:
            call[call.index(b"*")] = reply
        if _is_write(command):
            self._writes.append(call)
        return reply

    def _call_from_lua(self, *words):
        reply = self._run([word if type(word) is bytes else b"%.17g" % word for word in words])
        return self._socket._convert_redis_result(_lua, reply)


@cache
def _is_write(command):
    return is_write_command(command.encode())


@cache
def _compiled(source):
    return _lua.execute(_IN_A_FUNCTION % source.replace(b"#!lua", b"--", 1))


def _from_lua(value):
    if value is None or value is False:
        return None
    if isinstance(value, bytes):
        return value
    if isinstance(value, int | float):
        return int(value)
    if error := value[b"err"]:
        return ResponseError(error.decode(), status_code=error.split()[0].decode())
    items = []
    while (item := value[len(items) + 1]) is not None:
        items.append(_from_lua(item))
    return items
