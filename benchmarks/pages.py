"""Redraws the figures in the docs. Each lies between the lines `<!-- figures: NAME -->` and `<!-- end -->`."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks import capacity
from benchmarks.figures import Figure, number
from benchmarks.results import Result, load
from turnkeep.process.failure import Failure

ROOT = Path(__file__).parent.parent
PAGES = (ROOT / "docs/contributors/performance.md", ROOT / "README.md")


def redraw(name: str, folder: Path) -> None:
    """Draws a benchmark's saved result, and whatever is derived from it."""
    result = load(folder, name)
    assert result
    replace(name, _figures(result))
    if name == "throughput":
        replace("headline", _headline(result))
    if name in capacity.SOURCES:
        sources = {source: found for source in capacity.SOURCES if (found := load(folder, source))}
        if missing := [source for source in capacity.SOURCES if source not in sources]:
            print(f"  The capacity table is drawn once {', '.join(missing)} have results too.")
        else:
            machines = (source.machine for source in sources.values())
            replace("capacity", f"{table(capacity.rows(sources))}\n\n{measured_on(machines)}")


def replace(name: str, text: str) -> None:
    region = re.compile(rf"^(<!-- figures: {re.escape(name)} -->\n)(?:(?!<!--).*\n)*(<!-- end -->)$", re.MULTILINE)
    for page in PAGES:
        redrawn, count = region.subn(lambda found: f"{found[1]}\n{text}\n\n{found[2]}", page.read_text())
        if count:
            page.write_text(redrawn)
            return
    raise Failure(f"No page has a region from <!-- figures: {name} --> to <!-- end -->.")


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the heading. Every column but the first is aligned to the right."""
    heading, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([heading, "|---|" + "--:|" * (len(rows[0]) - 1), *body])


def measured_on(machines: Iterable[str]) -> str:
    return f"Measured on {'; and on '.join(dict.fromkeys(machines))}."


def _figures(result: Result) -> str:
    rows = [["", "Median", "Range"], *map(_row, result.figures)]
    if not any(row[2] for row in rows[1:]):
        rows = [["", "Measured"], *(row[:2] for row in rows[1:])]
    notes = [f"- {figure.name.strip()}: {note}" for figure in result.figures for note in figure.notes]
    return "\n\n".join(filter(None, [table(rows), "\n".join(notes), measured_on([result.machine])]))


def _row(figure: Figure) -> list[str]:
    name = figure.name.lstrip()
    indent = "&emsp;" * ((len(figure.name) - len(name)) // 2)
    least, most = number(min(figure.values)), number(max(figure.values))
    return [indent + name, f"{number(figure.median)} {figure.unit}".strip(), f"{least}–{most}" * (least != most)]


def _headline(throughput: Result) -> str:
    ours, default, colyseus, fastest = (
        f"{round(throughput.median(name), -2):,.0f}"
        for name in ("Turnkeep, commit", "Turnkeep, default", "Colyseus, chess.js", "Colyseus, chessops, Redis")
    )
    return (
        f"Gateway, worker and Redis together play about {ours} chess moves per CPU-second, storing every move. In the\n"
        f"same run, Colyseus played {colyseus} while storing nothing, and {fastest} with a faster chess library and\n"
        f"Redis. None of them waited for the disk. Turnkeep does by default, and then played {default}.\n"
        f"{measured_on([throughput.machine])}"
    )
