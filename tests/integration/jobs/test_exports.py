"""A player's matches, exported as one file."""

import json
import shutil
import subprocess

import pytest

from tests.support.processes import ROOT, needs, wait_for
from tests.support.wire import Caller, play, problem, start_chess
from turnkeep import limits
from turnkeep.client import Refused, SyncClient

PGN = "/v1/exports/chess/pgn"


def ready(caller, path):
    return wait_for(lambda: (response := caller.get(path)).status_code == 200 and response, "the export")


def test_a_player_gets_their_ended_games_and_nobody_else_does(shared):
    url = shared.urls[0]
    white, black, first = start_chess(url, url)
    play(white, black, first, "f3 e5 g4 Qh4")
    private, running = white.create(private=True), white.create()
    for match in (private, running):
        black.send(match, "join")
    white.send(private, "abort")
    wait_for(lambda: not shared.redis.exists(shared.partition_of(first).key(f"match:{first}")), "the archive")
    wait_for(lambda: len(white.listed(f"/v1/players/{white.id}/matches")) == 3, "the list")
    assert problem(white.get(PGN)) == (404, "not_found")
    shared.jobs.freeze()
    try:
        assert [white.post(PGN).status_code, white.post(PGN).status_code] == [202, 202]
        assert [white.get(PGN).status_code, white.get(f"{PGN}/file").status_code] == [202, 202]
        assert shared.redis.zcard(shared.keys.jobs.key("exports")) == 1
    finally:
        shared.jobs.thaw()
    file = ready(white, f"{PGN}/file")
    assert file.text == "".join(white.get(f"/v1/matches/{match}/pgn").text for match in (first, private))
    assert file.headers["content-type"].startswith("application/x-chess-pgn")
    assert white.get(PGN).json() == {"status": "ready", "offset": 0, "matches": 2, "left_out": 0, "next_offset": None}
    assert problem(black.get(f"{PGN}/file")) == (404, "not_found")
    assert problem(Caller(url).post(PGN)) == (401, "unauthenticated")
    assert problem(white.post("/v1/exports/chess/doc")) == (404, "not_found")
    white.use_token(white.post("/v1/session-keys", json={}).json()["token"])
    assert problem(white.get(f"{PGN}/file")) == (403, "key_not_allowed")


def test_a_long_export_comes_in_parts_that_both_clients_join(shared):
    ann, bob = Caller(shared.urls[0], "Ann"), Caller(shared.urls[0], "Bob")
    for letter in "abc":
        match = ann.create("parlour")
        bob.send(match, "join")
        bob.send(match, "say", {"text": letter * 60_000})
    wait_for(lambda: len(ann.listed(f"/v1/players/{ann.id}/matches")) == 3, "the list")
    ann.post("/v1/exports/parlour/txt")
    assert ready(ann, "/v1/exports/parlour/txt").json()["next_offset"] == 2
    assert len(ann.get("/v1/exports/parlour/txt/file").content) <= limits.EXPORT_BYTES
    expected = [[letter, 1_800_000] for letter in "abc"]
    with SyncClient(shared.urls[0], token=ann.token) as client:
        assert [[line[0], len(line)] for line in client.export_matches("parlour", "txt").split()] == expected
    code = f"""
        import {{ Client }} from "{(ROOT / "clients/js/index.js").as_uri()}";
        const text = await new Client("{shared.urls[0]}", {{ token: "{ann.token}" }}).exportMatches("parlour", "txt");
        console.log(JSON.stringify(text.trim().split("\\n").map((line) => [line[0], line.length])));"""
    node = [needs(shutil.which("node"), "node"), "--input-type=module", "--eval", code]
    assert json.loads(subprocess.run(node, capture_output=True, text=True, check=True).stdout) == expected


def test_both_clients_refuse_an_incomplete_export_unless_partial_is_allowed(shared):
    ann, bob = Caller(shared.urls[0], "Ann"), Caller(shared.urls[0], "Bob")
    for text in ("unwritable", "x"):
        match = ann.create("parlour")
        bob.send(match, "join")
        bob.send(match, "say", {"text": text})
    wait_for(lambda: len(ann.listed(f"/v1/players/{ann.id}/matches")) == 2, "the list")
    with SyncClient(shared.urls[0], token=ann.token) as client:
        with pytest.raises(Refused, match="export_incomplete: 1 of the matches"):
            client.export_matches("parlour", "txt")
        assert client.export_matches("parlour", "txt", partial=True) == "x" * 30 + "\n"
    code = f"""
        import {{ Client }} from "{(ROOT / "clients/js/index.js").as_uri()}";
        const client = new Client("{shared.urls[0]}", {{ token: "{ann.token}" }});
        console.log(await client.exportMatches("parlour", "txt").catch((error) => error.code));
        console.log((await client.exportMatches("parlour", "txt", {{ partial: true }})).length);"""
    node = [needs(shutil.which("node"), "node"), "--input-type=module", "--eval", code]
    assert subprocess.run(node, capture_output=True, text=True, check=True).stdout.split() == [
        "export_incomplete",
        "31",
    ]
