"""The WebSocket protocol."""

import contextlib
import json

import jsonpatch
import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.frames import Frame, Opcode

from tests.support.wire import Caller, start_chess
from turnkeep import limits
from turnkeep_gateway.messaging.inboxes import FOLLOWERS_PER_READ
from turnkeep_gateway.ws.transport import _header


def match_in(snapshot):
    return {name: value for name, value in snapshot.items() if name not in ("op", "match", "tip")}


async def test_frames_rebuild_the_match_from_the_lobby_to_the_end(cluster):
    white, black = Caller(cluster.urls[0], "White"), Caller(cluster.urls[0], "Чёрные")
    match = white.create(color="white", clock={"initial_s": 60})
    steps = [(black, "join", None), (white, "ready", None), (black, "ready", None)]
    steps += [((white, black)[ply % 2], "move", {"move": move}) for ply, move in enumerate(["f3", "e5", "g4", "Qh4"])]
    async with Caller(cluster.urls[1]).socket() as spectator:
        seen = match_in(await spectator.ask(op="watch", match=match))
        for player, name, params in steps:
            answer = player.send(match, name, params)
            # A slow machine has outages. An answer's deadlines then have credit that is yet to come as a frame.
            async with Caller(cluster.urls[0]).socket() as newcomer:
                snapshot = match_in(await newcomer.ask(op="watch", match=match))
            while seen["seq"] < snapshot["seq"]:
                frame = await spectator.receive()
                seen = jsonpatch.apply_patch(seen, frame["patch"])
                assert (frame["op"], frame["seq"]) == ("frame", seen["seq"])
            assert seen == snapshot
    assert seen == answer


async def test_a_crowd_gets_every_frame_and_chat_line_and_one_of_it_can_take_a_seat(cluster):
    white, black, nobody = Caller(cluster.urls[0], "White"), Caller(cluster.urls[0], "Black"), Caller(cluster.urls[0])
    match = white.create(color="white")
    async with contextlib.AsyncExitStack() as stack:
        crowd = [await stack.enter_async_context(nobody.socket()) for _ in range(FOLLOWERS_PER_READ + 1)]
        joiner = await stack.enter_async_context(black.socket())
        for socket in (*crowd, joiner):
            await socket.send(op="watch", match=match)
        for socket in (*crowd, joiner):
            assert (await socket.receive())["op"] == "snapshot"
        for socket in crowd:
            assert (await socket.ask(op="follow", chat=match, room="spectators"))["op"] == "following"
        white.post(f"/v1/matches/{match}/chat", json={"room": "spectators", "text": "hello"})
        assert {(await socket.receive())["notice"]["text"] for socket in crowd} == {"hello"}
        black.send(match, "join")
        assert (await joiner.receive())["op"] == "snapshot"
        white.send(match, "ready")
        assert (await joiner.receive())["seq"] == 3
        for socket in crowd:
            assert [(await socket.receive())["seq"] for _ in range(2)] == [2, 3]


async def test_a_sender_who_watches_gets_one_frame_and_one_ack(cluster):
    white, _, match = start_chess(*cluster.urls)
    async with white.socket() as socket:
        await socket.ask(op="watch", match=match)
        frame = await socket.ask(op="command", id='1"', match=match, name="move", params={"from": "e2", "to": "e4"})
        assert (frame["op"], frame.get("ack") or (await socket.receive())["id"]) == ("frame", '1"')
        refusal = await socket.ask(op="command", id="2", match=match, name="move", params={"move": "d4"})
        assert (refusal["op"], refusal["id"], refusal["code"]) == ("refused", "2", "not_your_turn")


async def test_a_watch_resumes_on_another_gateway_with_no_gap(cluster):
    player = Caller(cluster.urls[0], "Ann")
    match = player.create("trial")
    async with player.socket() as socket:
        start = await socket.ask(op="watch", match=match)
    for number in range(5):
        player.send(match, "hide", {"text": str(number)})
    player.url = cluster.urls[1]
    async with player.socket() as socket:
        await socket.send(op="watch", match=match, after=start["seq"], tip=start["tip"])
        player.send(match, "hide", {"text": "5"})
        frames = [await socket.receive() for _ in range(6)]
        assert [(frame["op"], frame["seq"]) for frame in frames] == [("frame", seq) for seq in range(2, 8)]
        assert [frame["events"][1]["text"] for frame in frames] == list("012345")
        await socket.send(op="watch", match=match, after=7, tip=frames[-1]["tip"])
        player.send(match, "roll")
        assert (await socket.receive())["seq"] == 8


async def test_a_watch_that_starts_during_play_misses_and_repeats_nothing(cluster):
    player = Caller(cluster.urls[0], "Ann")
    match = player.create("trial")
    async with player.socket() as sender, Caller(cluster.urls[1]).socket() as watcher:
        for number in range(30):
            for burst in range(3):
                await sender.send(op="command", id=f"{number}.{burst}", match=match, name="roll")
            seq = (await watcher.ask(op="watch", match=match))["seq"]
            last_seq = max([(await sender.receive())["seq"] for _ in range(3)])
            assert [(await watcher.receive())["seq"] for _ in range(seq, last_seq)] == list(
                range(seq + 1, last_seq + 1)
            )
            await watcher.send(op="unwatch", match=match)
            assert (await watcher.ask(op="ping"))["op"] == "pong"


async def test_a_snapshot_comes_when_too_far_behind_or_on_another_history(cluster):
    player = Caller(cluster.urls[0], "Ann")
    match = player.create("trial")
    async with player.socket() as socket:
        start = await socket.ask(op="watch", match=match)
    for _ in range(limits.STORED_FRAMES + 5):
        seq = player.send(match, "roll")["seq"]
    async with player.socket() as socket:
        for after, tip in [(start["seq"], start["tip"]), (seq - 1, "lost"), (seq, "lost"), (seq + 5, "lost")]:
            answer = await socket.ask(op="watch", match=match, after=after, tip=tip)
            assert (answer["op"], answer["seq"]) == ("snapshot", seq)


async def test_taking_a_seat_brings_a_snapshot_and_secrets_stay_with_their_seat(cluster):
    ann, bob = Caller(cluster.urls[0], "Ann"), Caller(cluster.urls[0], "Bob")
    match = ann.create("trial", seats=2)
    async with bob.socket() as bobs, ann.socket() as anns, Caller(cluster.urls[0]).socket() as spectators:
        for socket in (bobs, anns, spectators):
            await socket.ask(op="watch", match=match)
        bob.send(match, "join")
        seated = await bobs.receive()
        assert (seated["op"], seated["view"]["secret"]) == ("snapshot", "")
        bob.send(match, "hide", {"text": "swordfish"})
        assert "swordfish" in json.dumps(await bobs.receive())
        for socket in (anns, spectators):
            frames = [await socket.receive(), await socket.receive()]
            assert frames[1]["events"] == [{"type": "hidden", "seat": 1}]
            assert "swordfish" not in json.dumps(frames)


async def test_messages_may_follow_auth_at_once_and_come_in_fragments(cluster):
    player = Caller(cluster.urls[0], "Ann")
    match = player.create("trial")
    async with Caller(cluster.urls[1]).socket() as socket:
        await socket.send(op="auth", token=player.token)
        await socket.connection.send(['{"op":"watch",', f'"match":"{match}","unknown":1}}'])
        assert (await socket.receive())["op"] == "welcome"
        assert "secret" in (await socket.receive())["view"]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("{", "invalid_json"),
        (b"\xff", "invalid_json"),
        ("[" * 5000, "invalid_json"),
        ('{"op":"dance"}', "invalid_request"),
        ('{"op":["watch"]}', "invalid_request"),
        ('{"op":"watch","match":5}', "invalid_request"),
        ('{"op":"watch","match":"aaaaaaaaaaaaaaaa","after":"1"}', "invalid_request"),
        ('{"op":"watch","match":"aaaaaaaaaaaaaaaa"}', "unknown_match"),
        ('{"op":"watch","match":"{*}"}', "unknown_match"),
        ('{"op":"command","id":{},"match":"m","name":"move"}', "invalid_request"),
        ('{"op":"command","id":"1","match":"aaaaaaaaaaaaaaaa","name":"move"}', "unauthenticated"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_a_bad_message_is_refused_and_the_socket_stays_open(cluster, text, code):
    async with Caller(cluster.urls[0]).socket() as socket:
        await socket.connection.send(text)
        refusal = await socket.receive()
        assert (refusal["op"], refusal["code"]) == ("refused", code)
        assert (await socket.ask(op="ping"))["now_ms"] > 0


@pytest.mark.parametrize(
    ("text", "close_code"),
    [('{"op":"auth","token":"x"}', 1008), (" " * (limits.MESSAGE_BYTES + 1), 1009), ([" " * 40_000] * 2, 1009)],
    ids=["bad token", "large frame", "large fragments"],
)
async def test_a_socket_is_closed_with_its_reason(cluster, text, close_code):
    async with Caller(cluster.urls[0]).socket() as socket:
        try:
            await socket.connection.send(text)
            while True:
                assert (await socket.receive())["op"] == "refused"
        except ConnectionClosed as closed:
            received = closed.rcvd
    assert received.code == close_code


async def test_an_upgrade_at_another_path_gets_404(cluster):
    with pytest.raises(InvalidStatus, match="404"):
        await connect(f"ws{cluster.urls[0][4:]}/ws", proxy=None)


@pytest.mark.parametrize("size", [0, 125, 126, 2**16 - 1, 2**16])
def test_our_frame_header_matches_the_websockets_library(size):
    message = b"x" * size
    assert _header(size) + message == Frame(Opcode.TEXT, message).serialize(mask=False)
