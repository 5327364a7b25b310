"""CPU for a move when 1,000 arrive a second, each by itself, beside the last release under the same driver.

The ratio is between two clusters under `--durability commit`, which is that release's default. The games are few and
quick, so that a short run goes well past their first moves. What the server sees is still independent arrivals.
"""

from functools import partial
from pathlib import Path

from benchmarks import last_release
from benchmarks.figures import Figure
from benchmarks.harness import DURABILITIES, Options, by_role, cost, games, play, play_on, warm_up
from turnkeep_lab.load.pace import Pace
from turnkeep_lab.load.report import Report
from turnkeep_lab.load.run import Plan
from turnkeep_lab.load.scripts import Script

GAMES = 400
PLIES = 40
PLAN = Plan(Pace(interval_s=0.4))
MAX_RATIO = 0.5
RELEASE = f"release {last_release.COMMIT[:7]}"


async def measure(options: Options) -> list[Figure]:
    scripts = games(options.scaled(GAMES), options.scaled(PLIES, least=6))
    ours = {name: partial(play, scripts, PLAN, config) for name, config in DURABILITIES.items()}
    with last_release.packages() as packages:
        results = await options.alternate({RELEASE: partial(on_the_last_release, packages, scripts), **ours})
    before = cost(f"{RELEASE}, commit", results[RELEASE])
    figures = [before, *by_role(results[RELEASE], RELEASE)]
    for name in ours:
        now, at_most = cost(f"Turnkeep, {name}", results[name]), MAX_RATIO if name == "commit" else None
        figures += [now, *by_role(results[name], name), now.over(before, "  against that release", at_most=at_most)]
    return figures


async def on_the_last_release(packages: Path, scripts: list[Script]) -> Report:
    async with last_release.cluster(packages) as cluster:
        await warm_up(cluster)
        return await play_on(cluster, scripts, PLAN)
