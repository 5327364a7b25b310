"""A cluster whose gateway and worker report how long their event loops are held."""

import contextlib
import json
import shutil
import signal
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import warm_cluster
from turnkeep_lab.local_cluster.cluster import LocalCluster
from turnkeep_lab.local_cluster.fleet import ClusterConfig
from turnkeep_lab.local_cluster.processes import until


@dataclass(frozen=True)
class ProbedCluster:
    cluster: LocalCluster
    folder: Path

    async def longest_ms(self, role: str) -> dict[str, float]:
        """The longest "hold" and "collection" since the last call for this role, which starts the measuring."""
        process = self.cluster.processes[f"{role}-1"]
        report = self.folder / f"{process.pid}.json"

        async def is_written() -> bool:
            return report.exists()

        report.unlink(missing_ok=True)
        process.send_signal(signal.SIGUSR1)
        await until(is_written, f"the {role}'s probe")
        return {what: 1000 * seconds for what, seconds in json.loads(report.read_text()).items()}


@contextlib.asynccontextmanager
async def probed_cluster() -> AsyncIterator[ProbedCluster]:
    with tempfile.TemporaryDirectory() as folder:
        probe = Path(shutil.copy(Path(__file__).with_name("hold_probe.py"), folder))
        async with warm_cluster(ClusterConfig(game_files=[probe])) as cluster:
            yield ProbedCluster(cluster, Path(folder))
