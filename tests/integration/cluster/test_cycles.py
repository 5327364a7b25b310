"""Servers freeze their long-lived objects, so what they drop must be freed by reference counting alone."""

import json
import re
import signal
from pathlib import Path

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support.processes import LocalDeployment, wait_for
from tests.support.wire import Caller, play, start_chess
from turnkeep_gateway.matches.feed import FRONT_WATCHES

PROBE = Path(__file__).parents[2] / "support" / "cycle_probe.py"


@pytest.fixture(scope="module")
def probed(shared_redis, tmp_path_factory):
    with LocalDeployment(shared_redis, tmp_path_factory.mktemp("probed"), 2, ("--game", PROBE)) as deployment:
        deployment.add_worker("--cached-matches", "1")
        yield deployment.start(workers=0)


def new_garbage(server):
    def reports():
        return re.findall(r"in cycles: (.*)\n", server.log)

    count = len(reports())
    server.popen.send_signal(signal.SIGUSR1)
    kinds = json.loads(wait_for(lambda: reports()[count:], "the probe's report")[0])
    # Libraries make recursive closures, which die within one call. Anything that one holds is still counted.
    return {kind: number for kind, number in kinds.items() if kind not in ("function", "cell", "tuple")}


async def use_sockets(url):
    white, black, match = start_chess(url, url, clock={"initial_s": 600})
    async with white.socket() as player, Caller(url).socket() as spectator:
        await player.ask(op="watch", match=match)
        await player.ask(op="follow")
        await player.ask(op="follow", chat=match, room="players")
        await spectator.ask(op="follow", chat=match, room="spectators")
        await spectator.ask(op="follow", chat=match, room="players")
        await spectator.ask(op="follow", tournament="nosuchtournament")
        await spectator.ask(op="watch", match="nosuchmatchatall")
        await player.ask(op="command", id="1", match=match, name="move", params={"move": "e4"})
        await player.ask(op="command", id="2", match=match, name="move", params={"move": "d4"})
        await player.ask(op="nonsense")
        assert black.post(f"/v1/matches/{match}/chat", json={"text": "hello"}).is_success
        crowd = [await connect(f"ws{url[4:]}/v1/ws", proxy=None) for _ in range(FRONT_WATCHES + 2)]
        for socket in crowd:
            await socket.send(json.dumps({"op": "watch", "match": match}))
            await socket.recv()
        black.send(match, "move", {"move": "e5"})
        for socket in crowd:
            await socket.recv()
            socket.transport.abort()
    async with Caller(url).socket() as socket:
        await socket.ask(op="auth", token="wrong")
        with pytest.raises(ConnectionClosed):
            await socket.receive()
    with pytest.raises(InvalidStatus):
        await connect(f"ws{url[4:]}/elsewhere", proxy=None)
    for caller in (white, black):
        caller.http.close()


def use_requests(url):
    white, black, match = start_chess(url, url)
    assert white.attempt(match, "move", {"move": "e5"}).is_client_error
    assert white.get("/v1/matches/nosuchmatchatall").is_client_error
    assert white.get("/v1/nothing").is_client_error
    assert white.post("/v1/matches", json={"game": 1}).is_client_error
    play(white, black, match, "f3 e5 g4 Qh4")
    assert white.match(match, at=2)["seq"] == 2
    tickets = [caller.post("/v1/tickets", json={"game": "chess"}).json()["id"] for caller in (white, black)]
    assert white.get(f"/v1/tickets/{tickets[0]}", params={"wait_ms": 20_000}).json()["status"] == "paired"
    assert white.post("/v1/parties", json={}).is_success
    white.create("trial")
    for caller in (white, black):
        caller.http.close()


async def test_closed_sockets_finished_requests_and_evicted_actors_leave_no_cycles(probed):
    (url,), servers = probed.urls, probed.gateways + probed.workers
    # The first time also imports modules and builds schemas.
    for _ in range(2):
        await use_sockets(url)
        use_requests(url)
        wait_for(lambda: "turnkeep_gateway_sockets 0.0" in probed.gateways[0].metrics(), "the sockets to close")
        garbage = [new_garbage(server) for server in servers]
    assert garbage == [{}, {}]
