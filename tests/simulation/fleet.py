"""The product's workers and gateways, each in a simulated process, and the sockets that lead to the gateways."""

import asyncio

import orjson

from tests.simulation import party_game
from tests.simulation.game import game
from tests.simulation.scheduler import Process
from tests.simulation.server import Connection
from turnkeep.admin.verify import Verifier
from turnkeep.engine.catalog import Catalog
from turnkeep.process.watchdog import Watchdog
from turnkeep.redis.durability import Durability
from turnkeep.redis.stream import SocketlessStream
from turnkeep.redis.topology import Topology
from turnkeep.runtime.deployment import Deployment
from turnkeep_gateway.gateway import Gateway
from turnkeep_gateway.settings import GatewaySettings
from turnkeep_workers.worker import Worker

CATALOG = Catalog([game, party_game.game])


class Fleet:
    def __init__(self, server, scenario, prefix="sim"):
        # By process. A gateway is here from when it would take connections.
        self.workers = {}
        self.gateways = {}
        self.processes = []
        self.replaces_stopped_workers = True
        self._prefix = prefix
        self._server = server
        self._scenario = scenario

    def deployment_for(self, process):
        topology = Topology("simulated", lambda *_: Connection(self._server, process), stream_class=SocketlessStream)
        durability = Durability.parse(self._scenario.durability)
        return Deployment(topology, self._prefix, self._scenario.partitions, wanted_durability=durability)

    def verifier(self, router, deployment):
        return Verifier(router, deployment, CATALOG, Watchdog(), repair=False)

    def start(self, role, catalog=CATALOG):
        process = Process(self._server.scheduler, role)
        self.processes.append(process)
        process.on_death.append(lambda: self._forget(process))
        process.create_task((self._work if role == "worker" else self._serve)(process, catalog))

    def replace(self, process, after_s):
        if process.is_alive:
            process.kill()
            self._server.process.call_later(after_s, self.start, process.role)

    def _forget(self, process):
        self.processes.remove(process)
        self.workers.pop(process, None)
        self.gateways.pop(process, None)

    async def _work(self, process, catalog):
        deployment, scenario = self.deployment_for(process), self._scenario
        worker = Worker(deployment, catalog, Watchdog(), scenario.cached_matches, None, scenario.compact_after_s)
        self.workers[process] = worker
        await worker.run()
        if self.replaces_stopped_workers:
            self.replace(process, 0)
        process.kill()

    async def _serve(self, process, catalog):
        gateway = Gateway(self.deployment_for(process), catalog, Watchdog(), GatewaySettings())
        async with gateway.started():
            self.gateways[process] = gateway
            await asyncio.Event().wait()


class Socket:
    """A client's WebSocket. `write` and `close` are the gateway's end of it."""

    def __init__(self, client, host, gateway, delay_s, on_message):
        self.is_open = True
        self.received_s = client.time()
        self.host = host
        self.gateway = gateway
        self._client = client
        self._delay_s = delay_s
        self._on_message = on_message
        self._session = gateway.connect(self, f"client-{next(client.scheduler.serials)}")
        self._last_s = {client: 0.0, host: 0.0}
        host.on_death.append(self.close)

    def send(self, **message):
        self._deliver(self.host, self._session.receive, orjson.dumps(message))

    def hang_up(self):
        self.is_open = False
        self._deliver(self.host, self._session.end)

    def write(self, messages):
        for message in messages:
            self._deliver(self._client, self._receive, message)

    def close(self, *_why):
        self._deliver(self._client, self.hang_up)

    def _receive(self, message):
        if self.is_open:
            self.received_s = self._client.time()
            self._on_message(message)

    def _deliver(self, process, receive, *message):
        self._last_s[process] = max(self._last_s[process], process.time() + self._delay_s())
        process.call_at(self._last_s[process], receive, *message)
