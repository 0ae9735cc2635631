"""Lines and tables for people. Text from data is shown as text, never acted on."""

from dataclasses import dataclass
from shutil import get_terminal_size
from typing import TextIO

import typer

from lakehouse_dq.cli.streams import write
from lakehouse_dq.model.diagnostic_grid import Grid
from lakehouse_dq.model.text import cell_text, visible

_COLOURS = {
    **dict.fromkeys(("passed", "green"), "green"),
    **dict.fromkeys(("failed", "invalid", "red"), "red"),
    **dict.fromkeys(("skipped", "amber"), "yellow"),
}
# With its border. In less, rich would show none of a value.
_NARROWEST_COLUMN = 5


@dataclass(frozen=True)
class Terminal:
    stream: TextIO | None

    def lines(self, text: str, status: str = "") -> None:
        """`status` is a word to put first, in its colour."""
        if self.stream:
            label = (
                typer.style(f"{status:<8}", fg=_COLOURS.get(status), bold=status in _COLOURS)
                if status
                else ""
            )
            write(label + visible(text, keep="\n"), self.stream)

    def table(self, grid: Grid) -> None:
        if not self.stream:
            return
        headings = [visible(name, keep="") for name in grid.headings]
        rows = [[visible(cell_text(value), keep="") for value in row] for row in grid.rows]
        for y, x in grid.changed:
            rows[y][x] = f"*{rows[y][x]}*"
        shown = Grid(headings, rows, grid.changed)
        fits = self.stream.isatty() and len(headings) * _NARROWEST_COLUMN < get_terminal_size().columns
        write(_fitted(shown, self.stream) if fits else _unwrapped(shown), self.stream)


def _fitted(grid: Grid, screen: TextIO) -> str:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(Text(name), overflow="fold") for name in grid.headings))
    for y, row in enumerate(grid.rows):
        table.add_row(*(Text(t, "bold yellow" if (y, x) in grid.changed else "") for x, t in enumerate(row)))
    console = Console(file=screen)
    with console.capture() as drawn:
        console.print(table)
    return drawn.get().rstrip("\n")


def _unwrapped(grid: Grid) -> str:
    """A row a line. rich takes longer to lay out a wide table than its checks take to run."""
    lines = [grid.headings, *grid.rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    heading, *rows = (f"│ {' │ '.join(map(str.ljust, line, widths))} │" for line in lines)
    return "\n".join([heading, f"├─{'─┼─'.join('─' * width for width in widths)}─┤", *rows])
