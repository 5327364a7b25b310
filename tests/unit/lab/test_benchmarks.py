"""The benchmarks' figures, their scripted games, and how they redraw the docs."""

import asyncio
import json
import math
import re
import shutil
import sys

import chess
import pytest

from benchmarks import __main__ as runner
from benchmarks import capacity, chaos, pages, throughput
from benchmarks.figures import Figure
from benchmarks.harness import Options, games
from benchmarks.results import Result, save
from turnkeep.process.failure import Failure
from turnkeep_lab.chaos.history import KINDS


def test_a_target_is_compared_with_the_median():
    ours, theirs = Figure("ours", "", [30, 1000, 29]), Figure("theirs", "", [20])
    assert str(ours.over(theirs, "ratio", at_least=1.5)).endswith("1.50 x   target at least 1.50: met")
    assert str(ours.over(theirs, "ratio", at_least=1.6)).endswith("MISSED")
    assert [Figure("missed frames", "", [count], at_most=0).is_met for count in (0, 1)] == [True, False]
    assert (ours.is_met, "(29 to 1,000)" in str(ours)) == (None, True)


def test_long_games_reach_their_last_ply_with_no_ending_on_the_way():
    for script in games(2, 420):
        board = chess.Board()
        for move in script.moves:
            board.push_uci(move)
            assert not any((board.is_game_over(), board.is_fifty_moves(), board.is_repetition()))
        assert (board.ply(), board.fen()) == (420, script.final_fen)


@pytest.fixture
def docs(tmp_path, monkeypatch):
    """Returns the regions of copies of the pages, by name."""
    copies = [tmp_path / page.name for page in pages.PAGES]
    for page in pages.PAGES:
        shutil.copy(page, tmp_path)
    monkeypatch.setattr(pages, "PAGES", copies)
    region = re.compile(r"<!-- figures: (.+?) -->\n(.*?)<!-- end -->", re.DOTALL)
    return lambda: dict(region.findall("".join(page.read_text() for page in copies)))


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """Runs `make bench` for `throughput`, whose games are replaced by fixed costs."""

    def report(per_cpu_s):
        return {"cluster": {"moves_per_cpu_s": per_cpu_s, "cpu_us_per_move": {"worker": 50}}}

    async def play(_scripts, config):
        return report(6000 if config.durability == "commit" else 5400)

    async def play_on_peer(peer, _scripts):
        return report(4000 if peer == "colyseus" else 12_000)

    monkeypatch.setattr(throughput, "games", range)
    monkeypatch.setattr(throughput, "play", play)
    monkeypatch.setattr(throughput, "play_on_peer", play_on_peer)
    monkeypatch.setattr(runner, "this_machine", lambda: "an abacus")
    monkeypatch.setattr(runner.serving, "run", asyncio.run)

    def run(*flags):
        monkeypatch.setattr(sys, "argv", ["bench", "throughput", "--out", str(tmp_path), *flags])
        runner.main()

    return run


def test_the_docs_have_a_region_for_each_benchmark_and_no_other(docs):
    assert docs().keys() == {*runner.NAMES, "headline", "capacity", "chaos", "chaos headline"}


def test_a_run_redraws_its_own_figures_with_their_machine_and_without_targets(docs, bench):
    before = docs()
    bench()
    after = docs()
    assert {name for name in after if after[name] != before[name]} == {"throughput", "headline"}
    assert (
        "| Colyseus, chess.js | 4,000 moves per CPU-second |\n| &emsp;commit against it | 1.50 x |"
        in after["throughput"]
    )
    assert re.findall(r"\d+,\d+", after["headline"]) == ["6,000", "4,000", "12,000", "5,400"]
    assert all("Measured on an abacus." in after[name] for name in ("throughput", "headline"))
    assert "target" not in after["throughput"]
    bench()
    assert docs() == after


@pytest.mark.parametrize("flags", ["--quick", "--scale 2", "--runs 2", "--no-peers"])
def test_a_trial_changes_neither_the_docs_nor_the_results_that_they_are_drawn_from(docs, bench, tmp_path, flags):
    before = docs()
    bench(*flags.split())
    assert (docs(), [path.name for path in tmp_path.glob("*.json")]) == (before, ["throughput.trial.json"])


def test_a_region_without_its_end_does_not_swallow_the_next(docs):
    pages.PAGES[0].write_text(text := "<!-- figures: one -->\ntext\n<!-- figures: two -->\n<!-- end -->\n")
    with pytest.raises(Failure, match="figures: one"):
        pages.replace("one", "new")
    assert pages.PAGES[0].read_text() == text


def test_capacity_follows_from_the_results(docs, tmp_path):
    roles = "gateway", "worker", "redis"
    medians = {
        "throughput": {f"  {role}, default": 100 for role in roles},
        "human_pace": {f"  {role}, default": 300 for role in roles},
        "set_up": {f"  {role}": 2 for role in roles},
        "gateway_memory": {"gateway": 15, "worker": 10},
        "redis_memory": {"live": 10_000, "compacted": 1000},
    }
    for name in capacity.SOURCES:
        figures = [Figure(figure, "", [median]) for figure, median in medians[name].items()]
        save(tmp_path, name, Result("an abacus", Options(3, 1, has_peers=True), 1, figures))
    pages.redraw("set_up", tmp_path)
    drawn = docs()["capacity"]
    assert "| workers | 5 (1.2–3.0 cores) | 47 (12.5–32.5 cores) |" in drawn
    assert "| gateways' memory | 1.4 GB | 15.0 GB |" in drawn
    assert "| Redis: each day's compacted games | 5.0 GB | 54.0 GB |" in drawn


def chaos_series(path, monkeypatch, **found):
    async def run(_series, seed):
        counts = dict.fromkeys(KINDS, 0) | {"acked": 1_000_000, "faults": 150, "saved_by_credit": 1} | found
        return counts | {"seed": seed, "topology": "single", "machine": "an abacus", "violations": [], "too_little": []}

    monkeypatch.setattr(chaos.Series, "_run", run)
    return chaos.Series(path, chaos.FULL, math.inf)


def test_chaos_runs_resume_with_new_seeds_until_both_totals_are_reached(docs, tmp_path, monkeypatch):
    path = tmp_path / "chaos.jsonl"
    for most in 2, None:
        asyncio.run(chaos.run_at_once(chaos_series(path, monkeypatch), 1, most))
    assert [json.loads(line)["seed"] for line in path.read_text().splitlines()] == [1, 2, 3, 4, 5, 6, 7]
    assert "| all | 7 | 7,000,000 | 1,050 | 7 | 0 |" in docs()["chaos"]
    assert "7,000,000 commands through 1,050 faults lost and doubled nothing" in docs()["chaos headline"]


def test_a_violation_ends_the_chaos_runs_and_is_shown(docs, tmp_path, monkeypatch):
    asyncio.run(chaos.run_at_once(chaos_series(tmp_path / "chaos.jsonl", monkeypatch, lost=2), 1, None))
    assert "| all | 1 | 1,000,000 | 150 | 1 | 2 |" in docs()["chaos"]
    assert "found 2 violations" in docs()["chaos headline"]
