import dataclasses
import json
import subprocess

import pytest

from tests.support.processes import ENVIRONMENT, TURNKEEP
from turnkeep_services.cli.failure import Failure
from turnkeep_services.cli.load.chess_table import ChessTable
from turnkeep_services.cli.load.pgn_file import read_scripts
from turnkeep_services.cli.load.run import measure
from turnkeep_services.cli.load.scripts import random_scripts

CLEAN = """[White "Zoë"]
[Result "*"]

1. e4 e5 2. Nf3 Nc6 3. Bc4 Bc5 4. O-O *

[White "B"]
[FEN "7k/4P3/8/8/8/8/8/K7 b - - 0 9"]

9... Kh7 10. e8=R 1-0
"""
MOVES = [["e2e4", "e7e5", "g1f3", "b8c6", "f1c4", "f8c5", "e1g1"], ["h8h7", "e7e8r"]]


def read(tmp_path, content):
    (tmp_path / "games.pgn").write_bytes(content if isinstance(content, bytes) else content.encode())
    return [script.moves for script in read_scripts(tmp_path / "games.pgn")]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode("latin-1"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n\n", "\n"),
        CLEAN.replace("\n\n", "\n\n\n\n").replace(" *\n", "\n"),
        CLEAN.replace("Nf3", "♘f3!?").replace("O-O", "0-0").replace(". ", "."),
        CLEAN.replace("Nc6", "{a (long\n[note]} Nc6 $1 += (2... d6 (2... f5 {*}) 3. d4) ; rest 1-0\n"),
        CLEAN.replace("Zoë", 'A \\"B\\" [C]').replace("=R", "(R)"),
    ],
    ids=range(9),
)
def test_pgn_is_read_as_people_save_it(tmp_path, saved):
    assert read(tmp_path, saved) == MOVES


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (CLEAN.replace("Nf3", "Sf3"), "game 1, line 4: 'Sf3' is not a move"),
        (CLEAN.replace("Nc6", "--"), "game 1, line 4: Chess has no pass"),
        (CLEAN.replace("Kh7", "Kh6"), "game 2, line 9: 'Kh6' is not a legal move"),
        (CLEAN.replace("Nc6", "(Nc6"), "game 1, line 4: this variation is never closed"),
        (CLEAN.replace("Nc6", "{Nc6"), "game 1, line 4: '{' has no partner"),
        (CLEAN.replace("K7 b", "8 b"), "game 2, line 6: fen: .*missing king"),
        ("", "holds no moves"),
    ],
    ids=range(7),
)
def test_what_cannot_be_read_is_named_with_its_game_and_line(tmp_path, saved, cause):
    with pytest.raises(Failure, match=cause):
        read(tmp_path, saved)


def load(*flags):
    result = subprocess.run([*TURNKEEP, "load", "--json", *flags], capture_output=True, text=True, env=ENVIRONMENT)
    return result.returncode, json.loads(result.stdout)


def test_load_starts_its_own_cluster_and_plays_a_file(tmp_path):
    read(tmp_path, CLEAN)
    status, report = load("--pgn", tmp_path / "games.pgn")
    assert (status, report["games_checked"], report["moves"]) == (0, 2, 9)


def test_load_plays_on_given_gateways_and_fails_when_games_do(cluster):
    gateways = [part for url in cluster.urls for part in ("--url", url)]
    status, report = load(*gateways, "--games", "5", "--plies", "20")
    assert (status, report["moves"], report["cpu_s"]) == (0, 100, None)
    assert 0 < report["latency_ms"]["p50"] <= report["latency_ms"]["max"]
    status, report = load(*gateways, "--games", "1", "--timeout-s", "0")
    assert (status, report["ok"]) == (1, False)


async def test_a_wrong_final_position_is_reported(cluster):
    right, other = random_scripts(2, 6, seed=1)
    report = await measure(
        cluster.urls, [ChessTable(right), ChessTable(dataclasses.replace(other, final_fen=right.final_fen))], None, 60
    )
    assert (report["ok"], report["games_checked"]) == (False, 1)
    assert report["faults"][0].startswith("random game 2: ")


def test_load_plays_the_arena(cluster):
    status, report = load("--url", cluster.urls[0], "--game", "arena", "--games", "8")
    assert (status, report["games_checked"]) == (0, 8)
    assert 8 * 2 <= report["moves"] <= 8 * 6
