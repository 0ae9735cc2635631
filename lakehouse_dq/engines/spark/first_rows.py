"""Counts flagged rows and keeps the first few of each flag, in one aggregate. It needs Spark 4.2."""

from collections.abc import Sequence

import polars as pl
from pyspark.sql import DataFrame

from lakehouse_dq.engines.protocol import Engine, Flagged
from lakehouse_dq.engines.spark.schemas import quoted
from lakehouse_dq.sql import types


def first_rows(
    engine: Engine,
    frame: DataFrame,
    columns: types.Schema,
    flags: Sequence[str],
    sampled: Sequence[str],
    limit: int,
) -> Flagged:
    whole = ", ".join(map(quoted, columns))
    key = ", ".join(quoted(name) for name, dtype in columns.items() if types.is_flat(dtype)) or 0
    rows = frame.selectExpr(f"struct({whole}) AS whole", f"struct({key}) AS key", *map(quoted, flags))
    counts = ", ".join(f"count_if({quoted(flag)})" for flag in flags)
    firsts = [
        f"min_by(whole, key, {limit}) FILTER (WHERE {quoted(flag)}) AS {quoted(flag)}" for flag in sampled
    ]
    found = engine.collect(rows.selectExpr(f"array(count(1), {counts}) AS counts", *firsts))
    total, *each = found["counts"][0]
    parts = {flag: first.struct.unnest() for flag in sampled if (first := found[flag][0]) is not None}
    places, start = {}, 0
    for flag, part in parts.items():
        places[flag] = range(start, start := start + part.height)
    kept = pl.concat(parts.values()) if parts else pl.DataFrame()
    return Flagged(total, dict(zip(flags, each, strict=True)), kept, places)
