"""row_number() within partitions, by a way that is chosen once the rows are seen."""

from collections.abc import Sequence
from functools import partial
from typing import cast

import polars as pl

from lakehouse_dq.sql.polars.keys import SortKey
from lakehouse_dq.sql.polars.partitions import in_one_direction, ordered_within
from lakehouse_dq.sql.types import INT

FEWEST_ROWS_TO_SIFT = 50_000
_ROW = "row"


def row_number(by: Sequence[str], keys: Sequence[SortKey], *, only_first: bool) -> pl.Expr:
    """With `only_first`, each partition's later rows all get 2, which needs no sorting."""
    names = list(dict.fromkeys([*by, *(key.id for key in keys)]))
    return pl.map_batches(names, partial(_numbered, names, by, keys, only_first), INT)


def _numbered(
    names: Sequence[str],
    by: Sequence[str],
    keys: Sequence[SortKey],
    only_first: bool,
    columns: Sequence[pl.Series],
) -> pl.Series:
    rows = pl.DataFrame(dict(zip(names, columns, strict=True))).with_row_index(_ROW)
    numbers, rows = pl.ones(rows.height, INT, eager=True), _with_company(rows, by)
    if not only_first:
        counted = ordered_within(pl.int_range(1, pl.len() + 1, dtype=pl.Int32), by, keys)
        return numbers.scatter(rows[_ROW], rows.select(counted).to_series())
    descending, row = keys[0].descending, pl.col(_ROW)
    # Of rows that tie, the earliest.
    order = pl.struct(in_one_direction([*keys, SortKey(_ROW, False, descending)], descending))
    firsts = rows.lazy().group_by(by).agg(row.max_by(order) if descending else row.min_by(order))
    return numbers.scatter(rows[_ROW], 2).scatter(firsts.select(_ROW).collect().to_series(), 1)


def _with_company(rows: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """Less those that are alone in their partitions, if most are, as when a key is rid of its repeats."""
    if rows.height < FEWEST_ROWS_TO_SIFT or any(rows.schema[name].is_nested() for name in by):
        return rows
    prints = rows[list(by)].hash_rows()
    if cast(int, prints.approx_n_unique()) < 0.8 * rows.height:
        return rows
    ordered = prints.sort()
    return rows.filter(prints.is_in(ordered[1:].filter(ordered[1:] == ordered[:-1]).implode()))
