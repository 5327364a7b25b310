"""`turnkeep chaos` on the product, and on copies of it with one safeguard removed."""

import json
import re
import signal
import subprocess

import psutil
import pytest

from tests.support.processes import ENVIRONMENT, TURNKEEP, Process, copy_packages, needs, wait_for
from turnkeep.hosting.private_redis import find_server
from turnkeep_lab.chaos.power import can_cut_power

CHAOS = [*TURNKEEP, "chaos"]


@pytest.fixture(autouse=True)
def _server():
    needs(find_server(), "redis-server")


def chaos(folder, flags, games=32):
    """Packages in the folder take the place of the installed ones."""
    environment = {**ENVIRONMENT, "PYTHONPATH": str(folder)}
    command = [*CHAOS, "--json", "--games", str(games), *flags.split()]
    result = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
    assert result.stdout, result.stderr
    return result.returncode, json.loads(result.stdout)


def copy_with(folder, path, *changes):
    copy_packages(folder)
    edit(folder, path, *changes)


def edit(folder, path, *changes):
    text = (folder / path).read_text()
    for pattern, replacement in changes:
        text, count = re.subn(pattern, replacement, text)
        assert count, f"{path} no longer has {pattern}"
    (folder / path).write_text(text)


def test_nothing_is_lost_through_a_late_commit_a_dead_worker_and_an_outage(tmp_path):
    status, report = chaos(tmp_path, "--seed 2 --seconds 11 --fault hold-commit,kill-worker,lose-all-links")
    assert (status, report["violations"], report["too_little"]) == (0, [], [])
    assert report["faults_by_kind"].keys() == {"hold-commit", "kill-worker", "lose-all-links"}
    assert (report["lost"], report["duplicated"]) == (0, 0)
    assert min(report["acked"], report["saved_by_credit"], report["takeover_ms_p99"]) > 0


def test_a_knockout_ends_with_the_right_standings_through_a_dead_worker_and_a_dead_redis(tmp_path):
    flags = "--tournament knockout --games 4 --seed 6 --seconds 3 --fault kill-worker,restart-master"
    status, report = chaos(tmp_path, flags)
    assert (status, report["violations"], report["too_little"]) == (0, [], [])
    assert report["faults_by_kind"].keys() == {"kill-worker", "restart-master"}
    assert report["tournaments"]["knockout"] > 0


@pytest.mark.parametrize("flags", ["", "--durability commit"], ids=["by default", "under commit"])
def test_a_power_cut_loses_moves_only_under_commit(tmp_path, flags):
    if not can_cut_power():
        pytest.skip("the folder for temporary files does not show what was not synced")
    _, report = chaos(tmp_path, f"--seconds 4 --fault power-cut {flags}")
    assert (report["faults"], report["lost"] > 0, bool(report["violations"])) == (2, bool(flags), bool(flags)), report


def test_a_commit_without_its_checks_is_caught(tmp_path):
    copy_with(tmp_path, "turnkeep/runtime/commit.lua", (r"return \{ 'fenced' \}", ""), (r"return \{ 'stale' \}", ""))
    # The damaged match never moves again, and the run need not wait for it.
    edit(tmp_path, "turnkeep_lab/chaos/run.py", (r"await system\.workload\.until_recovered\(\)", "pass"))
    edit(tmp_path, "turnkeep_lab/chaos/workload.py", (r"_STUCK_AFTER_S = \d+", "_STUCK_AFTER_S = 1"))
    status, report = chaos(tmp_path, "--seed 16 --seconds 1.3 --fault hold-commit")
    assert (status, report["faults"], report["duplicated"] > 0) == (1, 1, True), report


def test_a_worker_without_deduplication_is_caught(tmp_path):
    copy_with(tmp_path, "turnkeep/engine/live.py", (r"self\._accepted\.get\(", "{}.get("))
    status, report = chaos(tmp_path, "--seconds 1.1 --fault flush-scripts", games=24)
    assert (status, report["duplicated"] > 0) == (1, True), report


def test_an_outage_without_credit_is_caught(tmp_path):
    copy_with(tmp_path, "turnkeep/engine/outages.py", (r"if since_ms == self\._end_ms:", "if True:"))
    status, report = chaos(tmp_path, "--seconds 1.2 --fault lose-all-links", games=8)
    assert (status, report["flagged"] > 0, report["lost"]) == (1, True, 0), report


def test_calm_lengthens_a_run_by_that_much_for_each_fault(tmp_path):
    _, report = chaos(tmp_path, "--seed 2 --seconds 2.5 --fault flush-scripts --calm 3", games=4)
    assert report["seconds"] > 3 * report["faults"] > 0


def test_ctrl_c_leaves_no_process_and_no_file_even_with_a_worker_frozen(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    command, environment = [*CHAOS, "--games", "2", "--fault", "freeze-worker"], {**ENVIRONMENT, "TMPDIR": str(scratch)}
    with Process(command, tmp_path / "log", env=environment) as run:
        wait_for(lambda: "freeze-worker" in run.log, "a fault")
        children = psutil.Process(run.popen.pid).children()
        assert (len(children), run.stop(signal.SIGINT)) == (6, 130)
    assert [child for child in children if child.is_running()] == []
    assert (list(scratch.iterdir()), "Traceback" in run.log) == ([], False)
