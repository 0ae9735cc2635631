"""Counts flagged rows and keeps the first few of each flag, from any number that pass in any order."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_

import polars as pl

from lakehouse_dq.engines.protocol import Flagged
from lakehouse_dq.sql import types

ROWS_TO_SORT = 4000


def first_rows(
    batches: Iterable[pl.DataFrame],
    columns: types.Schema,
    flags: Sequence[str],
    sampled: Sequence[str],
    limit: int,
) -> Flagged:
    earliest, total, counts = _Earliest(columns, sampled, limit), 0, dict.fromkeys(flags, 0)
    for batch in batches:
        total += batch.height
        counts = {flag: count + int(batch[flag].sum()) for flag, count in counts.items()}
        if sampled:
            earliest.add(batch)
    if not (sampled and total):
        return Flagged(total, counts, pl.DataFrame(), {})
    rows, places = earliest.first()
    return Flagged(total, counts, rows[:, : len(columns)], places)


class _Earliest:
    def __init__(self, columns: types.Schema, flags: Sequence[str], limit: int) -> None:
        self._keys = [place for place, dtype in enumerate(columns.values()) if types.is_flat(dtype)]
        self._flags, self._limit = flags, limit
        self._held: list[pl.DataFrame] = []
        self._last: dict[str, pl.DataFrame] = {}
        """For each flag that has enough rows, the one that a new row must precede."""
        self._seen = self._unsorted = 0

    def add(self, rows: pl.DataFrame) -> None:
        while rows.height:
            # The more rows were seen, the fewer of the next can be among the first.
            step = max(ROWS_TO_SORT, 8 * self._seen)
            part, rows = rows.head(step), rows.slice(step)
            self._seen += part.height
            if self._last:
                part = part.filter(reduce(or_, (self._is_early(part, flag) for flag in self._flags)))
            self._held.append(part)
            self._unsorted += part.height
            if self._unsorted >= ROWS_TO_SORT:
                self.first()

    def first(self) -> tuple[pl.DataFrame, dict[str, pl.Series]]:
        """The rows that are kept, in order, and where each flag's are among them."""
        rows = pl.concat(self._held)
        rows = rows.sort(map(pl.nth, self._keys)) if self._keys else rows
        wanted = {flag: rows[flag].arg_true().head(self._limit) for flag in self._flags}
        kept = pl.concat(wanted.values()).unique().sort()
        rows, places = rows[kept], {flag: kept.search_sorted(found) for flag, found in wanted.items()}
        self._held, self._unsorted = [rows], 0
        self._last = {flag: rows.slice(at[-1], 1) for flag, at in places.items() if len(at) == self._limit}
        return rows, places

    def _is_early(self, rows: pl.DataFrame, flag: str) -> pl.Series:
        tied = rows[flag].fill_null(False)
        if flag not in self._last:
            return tied
        early = tied & False
        for place in self._keys:
            values, last = rows.to_series(place), self._last[flag].to_series(place)
            # NULL comes first.
            if not last.null_count():
                early |= tied & (values < last).fill_null(True)
            if not (tied := tied & values.eq_missing(last)).any():
                break
        return early
