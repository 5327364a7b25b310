"""Processes of another release than this tree's: the last one, from git history, or an edited copy of this one."""

import os
import subprocess
import sys

import pytest

from benchmarks.last_release import unpack
from tests.support.processes import ENVIRONMENT, PATIENCE_S, Process, copy_packages
from turnkeep.process.failure import Failure


class Release:
    """A folder that holds Turnkeep's packages. They run with the libraries that are installed here."""

    def __init__(self, folder, program="turnkeep_cli"):
        self.folder = folder
        self._main = f"from {program}.__main__ import main; main()"
        self._environment = ENVIRONMENT | {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": ""}
        assert self.python("import turnkeep; print(turnkeep.__file__)").startswith(str(folder))

    def python(self, code):
        command = [sys.executable, "-P", "-c", code]
        return subprocess.run(command, env=self._environment, capture_output=True, text=True, check=True).stdout

    def start(self, arguments, log_path, prelude=""):
        """Starts `turnkeep`, after the Python in `prelude`."""
        return Process(self._command(arguments, prelude), log_path, env=self._environment)

    def run(self, *arguments):
        command = self._command(arguments)
        return subprocess.run(command, env=self._environment, capture_output=True, text=True, timeout=PATIENCE_S)

    def _command(self, arguments, prelude=""):
        return [sys.executable, "-P", "-c", f"{prelude}\n{self._main}", *map(str, arguments)]


def last_release(folder):
    folder.mkdir(exist_ok=True)
    try:
        unpack(folder)
    except Failure as failure:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(failure))
    return Release(folder, "turnkeep_services")


def edited_copy(folder, edits):
    """This tree, with one text replaced by another in each of some modules."""
    copy_packages(folder)
    for module, was, becomes in edits:
        path = folder / f"{module.__name__.replace('.', '/')}.py"
        assert path.read_text().count(was) == 1, f"{module.__name__} no longer has {was!r}"
        path.write_text(path.read_text().replace(was, becomes))
    return Release(folder)
