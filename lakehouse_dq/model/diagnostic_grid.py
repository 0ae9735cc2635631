"""A result's diagnostic rows laid out as one table, for whatever shows them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from lakehouse_dq.model.declarations import Kind
from lakehouse_dq.model.results import Result, Row


@dataclass(frozen=True)
class Grid:
    headings: Sequence[str]
    rows: Sequence[Sequence[Any]]
    """A value is `...` where the row has no such cell."""
    changed: Collection[tuple[int, int]] = ()
    """The row and column of each cell to mark."""


def diagnostic_grid(result: Result) -> Grid:
    if result.node.kind is Kind.TEST:
        return comparison_grid(result.diagnostics)
    headings = list(dict.fromkeys(chain.from_iterable(result.diagnostics)))
    return Grid(headings, [[row.get(name, ...) for name in headings] for row in result.diagnostics])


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
    rows, changed = [], set()
    for y, pair in enumerate(pairs.values()):
        either = next(iter(pair.values()))
        label = "changed" if len(pair) == 2 else "missing" if "expected" in pair else "unexpected"
        shown = [(name, pair.get(side) if side else either) for name, side in columns]
        rows.append([label, *(entry["row"][name] if entry else ... for name, entry in shown)])
        changed |= {(y, x) for x, (name, entry) in enumerate(shown, 1) if entry and name in entry["changed"]}
    return Grid(["", *(f"{name} ({side})" if side else name for name, side in columns)], rows, changed)
