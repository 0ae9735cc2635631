"""row_number() and the first of a ranking, by a way that is chosen once the rows are seen."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import polars as pl

from lakehouse_dq.sql.polars.membership import repeats
from lakehouse_dq.sql.polars.window_order import WindowOrder
from lakehouse_dq.sql.types import INT

FEWEST_ROWS_TO_SIFT = 50_000
_ROW = "row"
_Numbering = Callable[[pl.Series, pl.DataFrame, WindowOrder], pl.Series]


def row_number(order: WindowOrder) -> pl.Expr:
    return _numbers(order, _counted)


def first_place(order: WindowOrder, *, with_ties: bool) -> pl.Expr:
    """1 for each partition's first row and 2 for the rest, which needs no sorting."""
    return _numbers(order, partial(_placed, with_ties=with_ties))


def _numbers(order: WindowOrder, numbering: _Numbering) -> pl.Expr:
    plain = replace(order, keys=[pl.col(key.meta.output_name()) for key in order.keys])

    def numbered(columns: Sequence[pl.Series]) -> pl.Series:
        rows = pl.DataFrame(columns).with_row_index(_ROW)
        return numbering(pl.ones(rows.height, INT, eager=True), _with_company(rows, order.by), plain)

    return pl.map_batches([*order.by, *order.keys], numbered, INT)


def _counted(numbers: pl.Series, rows: pl.DataFrame, order: WindowOrder) -> pl.Series:
    counted = order.over(pl.int_range(1, pl.len() + 1, dtype=pl.Int32))
    return numbers.scatter(rows[_ROW], rows.select(counted).to_series())


def _placed(numbers: pl.Series, rows: pl.DataFrame, order: WindowOrder, *, with_ties: bool) -> pl.Series:
    row = pl.col(_ROW)
    # Of rows that tie, the earliest.
    first = (
        row.max_by(pl.struct(*order.keys, ~row))
        if order.descending
        else row.min_by(pl.struct(*order.keys, row))
    )
    firsts = rows.lazy().group_by(order.by).agg(first).select(row)
    if with_ties:
        values = rows.drop(_ROW).columns
        leading = rows.lazy().join(firsts, on=_ROW, how="semi")
        firsts = rows.lazy().join(leading, on=values, how="semi", nulls_equal=True).select(row)
    return numbers.scatter(rows[_ROW], 2).scatter(firsts.collect().to_series(), 1)


def _with_company(rows: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """Less those that are alone in their partitions, if most are, as when a key is rid of its repeats."""
    if rows.height < FEWEST_ROWS_TO_SIFT or any(rows.schema[name].is_nested() for name in by):
        return rows
    prints = rows[list(by)].hash_rows()
    if cast(int, prints.approx_n_unique()) < 0.8 * rows.height:
        return rows
    return rows.filter(prints.is_in(repeats(prints).implode()))
