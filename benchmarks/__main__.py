"""Prints a Markdown table of the timings."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.clickstream import CLICKSTREAM
from benchmarks.everyday import EVERYDAY
from benchmarks.in_process import IN_PROCESS
from benchmarks.timing import Timing, race
from benchmarks.tpch import Tpch
from benchmarks.workloads import WORKLOADS, Workload

RACES = WORKLOADS | CLICKSTREAM | EVERYDAY
NAMES = [*RACES, *IN_PROCESS]


def main(
    names: Annotated[list[str] | None, typer.Argument(help=f"Some of: {', '.join(NAMES)}.")] = None,
    scale: Annotated[float, typer.Option(help="The TPC-H scale factor.")] = 1,
    repeats: Annotated[int, typer.Option(min=1, help="Timed rounds, after one that warms up.")] = 5,
    peers: Annotated[bool, typer.Option(help="Time the peers too.")] = True,
    home: Annotated[Path, typer.Option(help="Where data, peers and projects are kept.")] = Path(
        ".benchmarks"
    ),
) -> None:
    if unknown := set(names or ()) - set(NAMES):
        raise typer.BadParameter(f"There is no workload {', '.join(unknown)}.")
    tpch = Tpch(home.resolve(), scale)
    print("| Workload | lakehouse-dq | Peers | Ratio | Target |\n|---|---|---|---|---|")
    for name in names or NAMES:
        folder = tpch.home / "projects" / name
        if name in IN_PROCESS:
            print(IN_PROCESS[name](folder, tpch, repeats), flush=True)
            continue
        contenders = RACES[name].contenders(folder, tpch)
        print(_row(RACES[name], race(contenders if peers else contenders[:1], repeats)), flush=True)


def _row(workload: Workload, timings: dict[str, Timing]) -> str:
    ours = timings.pop("ldq")
    cells = [
        workload.title,
        _shown(ours),
        "; ".join(f"{name} {_shown(t)}" for name, t in timings.items()),
        "",
        "",
    ]
    if timings:
        ratio = min(timing.seconds for timing in timings.values()) / ours.seconds
        cells[3] = f"{ratio:.2f}x"
        if workload.target:
            cells[4] = f"{workload.target:g}x, {'met' if ratio >= workload.target else 'missed'}"
    return f"| {' | '.join(cells)} |"


def _shown(timing: Timing) -> str:
    return f"{timing.seconds:.2f} s, {timing.peak_bytes / 1e9:.2f} GB"


typer.run(main)
