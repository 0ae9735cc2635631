"""Clears most rows of a key check at once, so that only the rest need the check's own rule."""

from collections.abc import Callable, Sequence
from functools import reduce
from math import prod

import polars as pl

from lakehouse_dq.engines.polars_narrowing import MOST_HELD_ROWS, Collect
from lakehouse_dq.engines.protocol import Suspects
from lakehouse_dq.sql import types
from lakehouse_dq.sql.polars.membership import is_listed, listed, repeats

MOST_LISTED_KEYS = 100_000


def repeated_keys(frame: pl.LazyFrame, key: Sequence[str], collect: Collect) -> Suspects | None:
    """Keys that differ may share a fingerprint, which only adds suspects."""
    schema = frame.collect_schema()
    if any(schema[name].is_nested() or schema[name] == types.VOID for name in key):
        return None
    columns = [pl.nth(schema.names().index(name)) for name in key]
    if len(key) <= 3 and all(schema[name].is_integer() for name in key):
        # Packed in order, so that rows which are stored by their key need no sorting.
        numbers = [column.cast(pl.Int64).fill_null(0) for column in columns]
        fingerprint = reduce(lambda high, low: high * (1 << 64 // len(key)) + low, numbers)
    else:
        fingerprint = pl.struct(columns).hash()
    prints = collect(frame.select(fingerprint)).to_series()
    repeated = repeats(prints)
    if repeated.is_empty():
        return Suspects(None, len(prints))
    distinct = repeated.unique()
    count = len(repeated) + len(distinct)
    return Suspects(frame.filter(fingerprint.is_in(distinct.implode())), len(prints) - count)


def unmatched_keys(
    frame: pl.LazyFrame, key: Sequence[str], among: pl.LazyFrame, collect: Collect
) -> Suspects | None:
    """Exactly the rows whose key is not among the others, for the types that have a quick way."""
    schema = frame.collect_schema()
    columns = [pl.nth(schema.names().index(name)) for name in key]
    if not (unmatched := _remover(columns, [schema[name] for name in key], among, collect)):
        return None
    strays = collect(unmatched(frame).select(column.alias(str(n)) for n, column in enumerate(columns)))
    cleared = collect(frame.select(pl.len())).item() - strays.height
    if strays.is_empty():
        return Suspects(None, cleared)
    if strays.height > MOST_HELD_ROWS:
        return Suspects(unmatched(frame), cleared)
    keys = strays.unique()
    return Suspects(frame.filter(is_listed(columns, keys)), cleared, listed(key, keys), strays.height)


def _remover(
    columns: Sequence[pl.Expr], ours: Sequence[pl.DataType], among: pl.LazyFrame, collect: Collect
) -> Callable[[pl.LazyFrame], pl.LazyFrame] | None:
    """What takes out the rows whose key is found."""
    theirs = among.collect_schema().dtypes()
    if all(dtype.is_integer() for dtype in (*ours, *theirs)):
        is_found = _among_integers(columns, collect(among.drop_nulls().cast(pl.Int64)))
        return None if is_found is None else lambda rows: rows.filter(is_found.ne_missing(True))
    if list(ours) != theirs or not all(map(types.compares_exactly, ours)):
        return None
    # A scan tests a file's dictionary against a short list. A long one is slower to build than a join.
    if len(columns) == 1 and (few := collect(among.head(MOST_LISTED_KEYS + 1))).height <= MOST_LISTED_KEYS:
        return lambda rows: rows.filter(columns[0].is_in(few.to_series().implode()).ne_missing(True))
    far = [pl.nth(n) for n in range(len(columns))]
    return lambda rows: rows.join(among, left_on=columns, right_on=far, how="anti")


def _among_integers(columns: Sequence[pl.Expr], known: pl.DataFrame) -> pl.Expr | None:
    """Several columns are packed into one number, which is exact within the bounds of the known keys."""
    columns = [column.cast(pl.Int64) for column in columns]
    if len(columns) == 1 or known.is_empty():
        return columns[0].is_in(known.to_series().implode())
    bounds = list(zip(known.min().row(0), known.max().row(0), strict=True))
    if prod(high - low + 1 for low, high in bounds) >= 1 << 63:
        return None

    def packed(parts: Sequence[pl.Expr]) -> pl.Expr:
        total: pl.Expr = parts[0] - bounds[0][0]
        for part, (low, high) in zip(parts[1:], bounds[1:], strict=True):
            total = total * (high - low + 1) + (part - low)
        return total

    keys = known.select(packed([pl.nth(n) for n in range(known.width)])).to_series()
    within = (column.is_between(low, high) for column, (low, high) in zip(columns, bounds, strict=True))
    return pl.all_horizontal(packed(columns).is_in(keys.implode()), *within)
