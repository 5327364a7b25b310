"""While one shard is lost, clocks run on the others, except where a player needs that shard in order to move."""

import asyncio
import contextlib
import itertools
from collections import defaultdict
from types import SimpleNamespace

import pytest
from redis.exceptions import ConnectionError as RedisConnectionError

from tests.simulation import server
from tests.simulation.scripted import Connection, simulated, until
from turnkeep import limits
from turnkeep.accounts.players import token_digest
from turnkeep.accounts.session_keys import SessionKeys
from turnkeep.accounts.sessions import Sessions
from turnkeep.engine.formats import decode_record
from turnkeep.games import chess
from turnkeep.redis import Unavailable
from turnkeep.redis.discovery import ClusterDiscovery, Shard
from turnkeep.redis.durability import Durability
from turnkeep.redis.keys import SLOTS, slot_of
from turnkeep.redis.stream import SocketlessStream
from turnkeep.redis.topology import Topology
from turnkeep.runtime.deployment import Deployment
from turnkeep_gateway.clocks import lockouts
from turnkeep_gateway.clocks.lockout_check import LockoutCheck

STEADY, FRAIL = ("steady", 1), ("frail", 1)
CLOCK_S = 8
OPENING = "e2e4 e7e5"


class Shards(ClusterDiscovery):
    """Two masters in front of the world's one Redis, so that a test can put any key on the one that it will lose."""

    def __init__(self, world, partitions=2):
        world.use_deployment("sim", partitions)
        self._world = world
        self._partitions = partitions
        self._connections = {}
        self._pipes = defaultdict(list)
        self._is_cut_off = lambda process: False
        self._frail_slots = {world.operator.deployment.keys.partitions(partitions)[1].slot}
        world.fleet.deployment_for = self._deployment_for

    async def find(self, *, after_failure):
        return [Shard(0, SLOTS - 1, STEADY), *(Shard(slot, slot, FRAIL) for slot in self._frail_slots)]

    async def start_chess(self):
        """White is to move, in a match on the steady master."""
        await self._world.start(gateways=2, workers=2)
        return await self.chess_on_the_steady_master()

    async def chess_on_the_steady_master(self):
        while True:
            with contextlib.suppress(Unavailable):
                white, black = await self._world.start_chess(CLOCK_S, OPENING)
                if self.is_steady(white.match_id):
                    return white, black

    def is_steady(self, match_id):
        return self._world.operator.deployment.partition_of(match_id).slot not in self._frail_slots

    async def lose(self, *keys, only_for=None, is_silent=False):
        self._frail_slots |= set(map(slot_of, keys))
        await asyncio.sleep(1)
        self._is_cut_off = lambda process: only_for in (None, process)
        for process in filter(self._is_cut_off, list(self._pipes)):
            for pipe in self._pipes.pop(process):
                pipe.cut(is_silent=is_silent)

    def restore(self):
        self._is_cut_off = lambda process: False

    def _deployment_for(self, process):
        shards = self

        class ToFrail(server.Connection):
            async def connect(self):
                if shards._is_cut_off(process):
                    raise RedisConnectionError("Connection refused.")
                await super().connect()
                shards._pipes[process].append(self._pipe)

        def connect(address, _name):
            return (ToFrail if address == FRAIL else server.Connection)(self._world.redis, process)

        topology = Topology("simulated", connect, self, SocketlessStream)
        return Deployment(topology, "sim", self._partitions, wanted_durability=Durability.parse("commit"))


def key_of(world, what, player):
    keys = world.operator.deployment.keys
    return {
        "token": keys.token(token_digest(player._token)),
        "profile": keys.player(player.messages[0]["player"]).key("profile"),
        "cluster": keys.cluster.key("settings"),
        "jobs": keys.jobs.key("pulse"),
    }[what]


def held_ms(watcher):
    return next((each["held_ms"] for each in reversed(watcher.messages) if each["op"] == "clocks"), None)


def is_told(watcher, op):
    return any(message["op"] == op for message in watcher.messages)


async def is_ready(world):
    return await world.in_gateway(lambda gateway: gateway.heartbeat.is_ready())


async def returns_in_time(shards, white, black):
    """White has been unable to move for longer than the clock allows."""
    await asyncio.sleep(CLOCK_S)
    assert black.match["status"] == "running"
    assert held_ms(black)
    shards.restore()
    await asyncio.sleep(1)
    white.connect()
    await until(lambda: white.match["seq"] == black.match["seq"] and not held_ms(black), "the clocks to start")
    assert (await white.move("d2d4"))["clock"]["white_ms"] > (CLOCK_S - 3) * 1000
    assert "storage_down" in {outage["reason"] for outage in black.outages}


@simulated
async def test_connected_players_play_on_through_a_takeover_and_a_flag_falls(world):
    shards = Shards(world)
    white, black = await shards.start_chess()
    await shards.lose(*(key_of(world, what, white) for what in ("token", "profile", "cluster", "jobs")), is_silent=True)
    await asyncio.sleep(5)
    assert await is_ready(world)
    assert not held_ms(black)

    partition = world.operator.deployment.partition_of(white.match_id)
    world.stop([host for host, worker in world.fleet.workers.items() if partition.number in owned_by(worker)])
    await white.move("g1f3")
    await black.move("b8c6")
    left_ms, began_ms = white.view["clock"]["white_ms"], world.now_ms
    await until(lambda: black.match["status"] == "ended", "White's flag")
    assert world.now_ms - began_ms == pytest.approx(left_ms, abs=1000)
    assert black.match["places"] == [2, 1]
    assert not is_told(black, "stranded")


def owned_by(worker):
    return [partition.number for partition in worker.lease_manager.owned]


@pytest.mark.parametrize(("what", "leaves_after_s"), [("token", 0), ("profile", 4)])
@simulated
async def test_a_player_who_cannot_reconnect_loses_no_time_and_is_not_away(world, what, leaves_after_s):
    shards = Shards(world)
    white, black = await shards.start_chess()
    await white.move("g1f3")
    await shards.lose(key_of(world, what, white))
    await asyncio.sleep(leaves_after_s)
    white.close()
    await black.move("b8c6")
    await asyncio.sleep(limits.AWAY_AFTER_MS / 1000 + 3)
    assert '"away"' not in world.stored(white.match_id, "record").decode()
    shown = await world.read(white.match_id)
    assert shown["view"]["clock"]["white_ms"] > (CLOCK_S - 3) * 1000
    await returns_in_time(shards, white, black)
    await until(lambda: white.match["status"] == "ended", "Black's flag")
    assert white.match["places"] == [1, 2]


@simulated
async def test_a_hold_outlives_the_worker_and_the_gateway_that_knew_of_it(world):
    shards = Shards(world)
    white, black = await shards.start_chess()
    await shards.lose(key_of(world, "token", white))
    white.close()
    await asyncio.sleep(5)
    partition = world.operator.deployment.partition_of(white.match_id)
    world.stop([host for host, worker in world.fleet.workers.items() if partition.number in owned_by(worker)])
    world.stop(list(world.fleet.gateways)[:1])
    await asyncio.sleep(1)
    black.connect()
    await returns_in_time(shards, white, black)


@simulated
async def test_without_the_checks_that_player_would_lose_on_time(world, monkeypatch):
    async def never(*_):
        return False

    monkeypatch.setattr(LockoutCheck, "_needs_a_lost_shard", never)
    shards = Shards(world)
    white, black = await shards.start_chess()
    await shards.lose(key_of(world, "token", white))
    white.close()
    await until(lambda: black.match["status"] == "ended", "White's flag")


@simulated
async def test_a_player_who_leaves_and_could_return_is_not_waited_for(world):
    shards = Shards(world)
    white, black = await shards.start_chess()
    await shards.lose(key_of(world, "profile", black))
    white.close()
    await asyncio.sleep(CLOCK_S + 5)
    assert black.match["places"] == [2, 1]


@simulated
async def test_a_player_who_comes_and_goes_with_a_second_token_never_gains_time(world):
    shards = Shards(world)
    white, black = await shards.start_chess()
    player = await world.in_gateway(lambda gateway: gateway.players.authenticate(token_digest(white._token)))
    token = await Sessions(world.operator.router, world.operator.deployment.keys).start(player, 0)
    await shards.lose(key_of(world, "token", white))
    await asyncio.sleep(5)
    left_ms = []
    for _ in range(4):
        white.close()
        await until(lambda: held_ms(black), "a hold")
        await asyncio.sleep(2)
        left_ms.append((await world.read(black.match_id))["view"]["clock"]["deadline_ms"] - world.now_ms)
        white = Connection(world, black.match_id, token)
        await until(lambda: not held_ms(black), "its end")
    assert max(left_ms) <= left_ms[0] + 100


@simulated
async def test_an_open_socket_does_not_count_once_its_token_has_failed_over_http(world):
    shards = Shards(world)
    white, black = await shards.start_chess()
    await shards.lose(key_of(world, "token", white))
    await asyncio.sleep(3)
    assert not held_ms(black)
    host, other_gateway = list(world.fleet.gateways.items())[1]
    request = host.create_task(other_gateway.players.authenticate(token_digest(white._token)))
    await until(request.done, "the refusal")
    assert isinstance(request.exception(), Unavailable)
    await asyncio.sleep(1)
    assert held_ms(white)


@simulated
async def test_a_socket_with_a_session_key_does_not_count(world):
    shards = Shards(world)
    white, _ = await shards.start_chess()
    player = await world.in_gateway(lambda gateway: gateway.players.authenticate(token_digest(white._token)))
    _, key = await SessionKeys(world.operator.router, world.operator.deployment.keys).mint(player, None)
    with_key = Connection(world, white.match_id, key)
    await until(lambda: with_key.match, "a snapshot")
    white.close()
    await shards.lose(key_of(world, "profile", white))
    await asyncio.sleep(5)
    assert held_ms(with_key)
    assert world.stored(white.match_id, "hold")


@simulated
async def test_a_name_on_the_lost_shard_is_left_out_until_it_is_back(world):
    shards = Shards(world)
    white, black = await shards.start_chess()
    await shards.lose(key_of(world, "profile", white))
    await asyncio.sleep(1)
    spectator = Connection(world, white.match_id)
    await until(lambda: spectator.match, "a snapshot")
    assert sorted(seat["name"] for seat in spectator.match["seats"]) == ["Black", "Unknown player"]
    shards.restore()
    await until(lambda: spectator.match["seats"] == black.match["seats"], "the name")


@simulated
async def test_a_gateway_that_alone_lacks_a_shard_sends_its_clients_away_and_stops_the_clocks(world):
    shards = Shards(world)
    white, black = await shards.start_chess()
    await shards.lose(only_for=next(iter(world.fleet.gateways)))
    await asyncio.sleep(CLOCK_S + 2)
    assert is_told(white, "stranded")
    with pytest.raises(Unavailable):
        await is_ready(world)
    assert black.match["status"] == "running"
    shards.restore()
    assert await is_ready(world)
    await white.move("g1f3")


@simulated
async def test_a_match_that_begins_meanwhile_waits_for_a_player_who_may_not_have_been_told(world):
    shards = Shards(world)
    await world.start(gateways=1, workers=1)
    await shards.lose()
    await asyncio.sleep(3)
    white, black = await shards.chess_on_the_steady_master()
    await until(lambda: not held_ms(black), "running clocks")
    white.close()
    await until(lambda: held_ms(black), "a hold")
    white.connect()
    await until(lambda: not held_ms(black), "its end")


@simulated
async def test_so_does_one_that_begins_before_the_gateways_agree_on_the_loss(world):
    shards = Shards(world)
    await world.start(gateways=1, workers=1)
    await shards.lose()
    white, _ = await shards.chess_on_the_steady_master()
    white.close()
    await asyncio.sleep(5)

    lockout = world.operator.deployment.partition_of(white.match_id).key("lockout")
    created_ms = decode_record(world.stored(white.match_id, "record")).created_ms
    assert created_ms < int(world.redis.data.peek("HGET", lockout, b"began_ms"))
    assert world.stored(white.match_id, "hold")


@simulated
async def test_a_split_that_the_loss_interrupts_stops_no_other_partition(world):
    shards = Shards(world, partitions=3)
    white, black = await shards.start_chess()
    deployment = world.operator.deployment
    own, frail = deployment.partition_of(white.match_id), deployment.partitions[1]
    (sealed,) = set(deployment.partitions) - {own, frail}
    await world.operator.router.call(("HSET", sealed.key("pulse"), "split", "sealed"))

    await shards.lose()
    await asyncio.sleep(5)

    assert not held_ms(black)


@simulated
async def test_one_hold_that_was_left_behind_leads_to_all_the_others(world):
    Shards(world, partitions=8)
    await world.start(gateways=1, workers=1)
    await asyncio.sleep(3)
    keys = [partition.key("holds") for partition in world.operator.deployment.partitions]

    await world.operator.router.call_all([("ZADD", key, 1, "match") for key in keys])
    await asyncio.sleep(4)

    assert not any(world.redis.data.peek("EXISTS", key) for key in keys)


@simulated
async def test_the_only_hold_that_was_left_behind_is_found_within_a_fixed_number_of_turns(world, monkeypatch):
    monkeypatch.setattr(lockouts, "_TURNS_TO_LOOK_AT_ALL", 2)
    Shards(world, partitions=8)
    await world.start(gateways=1, workers=1)
    await asyncio.sleep(3)
    key = world.operator.deployment.partitions[-1].key("holds")

    await world.operator.router.call(("ZADD", key, 1, "match"))
    await asyncio.sleep(2.5)

    assert not world.redis.data.peek("EXISTS", key)


@simulated
async def test_a_match_with_a_house_bot_is_held_while_the_jobs_are_on_the_lost_shard(world):
    shards = Shards(world)
    white, _ = await shards.start_chess()
    player = await world.in_gateway(lambda gateway: gateway.players.authenticate(token_digest(white._token)))
    options = {"opponent": next(iter(chess.game.bots)), "clock": {"initial_s": CLOCK_S}}
    for key in map(str, itertools.count()):
        created = await world.in_gateway(
            lambda gateway, key=key: gateway.creation.create(player, "chess", options, key)
        )
        if shards.is_steady(created.match_id):
            break
    await shards.lose(key_of(world, "jobs", white))
    await until(lambda: world.stored(created.match_id, "hold"), "a hold")
    assert not world.stored(white.match_id, "hold")


@simulated
async def test_beside_release_0_1_every_clock_stands_still(world, monkeypatch):
    monkeypatch.setattr(lockouts, "RECORD", SimpleNamespace(in_use=1))
    shards = Shards(world)
    white, black = await shards.start_chess()
    await shards.lose()
    await asyncio.sleep(5)
    assert held_ms(black)
    assert not world.stored(white.match_id, "hold")
    assert await is_ready(world)
