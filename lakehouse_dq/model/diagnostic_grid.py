"""A result's diagnostic rows laid out as one table, for whatever shows them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from lakehouse_dq.model.declarations import Kind
from lakehouse_dq.model.results import Result, Row


class Cell(NamedTuple):
    value: Any = ...
    """`...` where the row has no such cell."""
    changed: bool = False


@dataclass(frozen=True)
class Grid:
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]


def diagnostic_grid(result: Result) -> Grid:
    if result.node.kind is Kind.TEST:
        return comparison_grid(result.diagnostics)
    headings = list(dict.fromkeys(name for row in result.diagnostics for name in row))
    return Grid(headings, [[Cell(row.get(name, ...)) for name in headings] for row in result.diagnostics])


def comparison_grid(diagnostics: Sequence[Row]) -> Grid:
    """One line a pair. A column that changed in any pair shows expected and actual side by side."""
    pairs: defaultdict[int, dict[str, Row]] = defaultdict(dict)
    for entry in diagnostics:
        pairs[entry["pair"]][entry["side"]] = entry
    split = {name for entry in diagnostics for name in entry["changed"]}
    names = list(diagnostics[0]["row"]) if diagnostics else []
    columns = [
        (name, side) for name in names for side in (("expected", "actual") if name in split else (None,))
    ]
    rows = []
    for pair in pairs.values():
        either = next(iter(pair.values()))
        label = "changed" if len(pair) == 2 else "missing" if "expected" in pair else "unexpected"
        shown = [(name, pair.get(side) if side else either) for name, side in columns]
        rows.append([Cell(label), *(Cell(e["row"][n], n in e["changed"]) if e else Cell() for n, e in shown)])
    return Grid(["", *(f"{name} ({side})" if side else name for name, side in columns)], rows)
