"""Spark's quick ways to set aside the rows that a comparison or a key check need not look at."""

from collections.abc import Sequence

import polars as pl
from pyspark.sql import DataFrame
from pyspark.sql.functions import expr
from pyspark.sql.types import IntegralType, TimestampNTZType, TimestampType

from lakehouse_dq.engines.protocol import Engine, Narrowed, Suspects
from lakehouse_dq.engines.spark.schemas import quoted

_BUCKETS = 4096
_MOST_SUSPECTS = 10_000
_PLAIN_TEXT = "UTF8_BINARY"


def narrow_flat(engine: Engine, first: DataFrame, second: DataFrame) -> Narrowed:
    """Sum row hashes by bucket, which shuffles no rows, and keep only the buckets whose sums differ."""
    sums = _bucket_sums(engine, first, second)
    sizes = [int(sums.filter(side=side)["rows"].sum()) for side in (0, 1)]
    differing = sums.filter(sums.drop("side").is_unique())["bucket"].unique().to_list()
    if not differing:
        return Narrowed(first.limit(0), second.limit(0), sizes[0], sizes[1], are_equal=True)
    if len(differing) < _BUCKETS // 2:
        wanted = f"pmod({_row_hash(first)}, {_BUCKETS}) IN ({', '.join(map(str, differing))})"
        kept = [engine.hold(side.where(wanted)) for side in (first, second)]
        # A query may give other rows the second time, as a sum of doubles can. Then nothing is left out.
        if _bucket_sums(engine, *kept).equals(sums.filter(pl.col("bucket").is_in(differing))):
            first, second = kept
    return Narrowed(first, second, sizes[0], sizes[1])


def repeated_keys(engine: Engine, frame: DataFrame, key: Sequence[str]) -> Suspects | None:
    """Neighbouring whole numbers share a group, with a bit for each key, so far less is shuffled.

    Groups go by a hash. Keys that differ may share one, which only adds suspects.
    """
    fields = frame.select([quoted(name) for name in key]).schema
    if any(getattr(field.dataType, "collation", _PLAIN_TEXT) != _PLAIN_TEXT for field in fields):
        return None
    parts, place = [quoted(name) for name in key], "0"
    packed = [n for n, field in enumerate(fields) if isinstance(field.dataType, IntegralType)][-2:]
    for n in packed:
        bits, number = 6 // len(packed), f"CAST({parts[n]} AS BIGINT)"
        parts[n] = f"shiftright({number}, {bits})"
        place = f"shiftleft({place}, {bits}) | ({number} & {2**bits - 1})"
    group = _hash_of(parts)
    groups = frame.selectExpr(f"{group} AS id", f"shiftleft(1L, CAST({place} AS INT)) AS bit")
    if not packed or any(isinstance(field.dataType, TimestampType | TimestampNTZType) for field in fields):
        # Few keys share a group, so adding them up before the shuffle would be work for nothing.
        groups = groups.repartition("id")
    counted = groups.groupBy("id").agg(
        expr("count(1) AS n"), expr("coalesce(bit_count(bit_or(bit)), 0) AS keys")
    )
    # The sound groups fold into one row, which says how many rows they clear.
    folded = counted.groupBy(expr("IF(n > keys, id, NULL) AS suspect")).agg(expr("sum(n) AS n"))
    found = engine.collect(folded.limit(_MOST_SUSPECTS + 1))
    if found.height > _MOST_SUSPECTS:
        return None
    cleared = int(found.filter(pl.col("suspect").is_null())["n"].sum())
    if (suspects := found["suspect"].drop_nulls()).is_empty():
        return Suspects(None, cleared)
    rows = frame.where(f"{group} IN ({', '.join(f'{number}L' for number in suspects)})")
    return Suspects(rows, cleared)


def _bucket_sums(engine: Engine, *sides: DataFrame) -> pl.DataFrame:
    first, second = (
        side.selectExpr(f"{n} AS side", f"{_row_hash(side)} AS hash") for n, side in enumerate(sides)
    )
    # In parts of 26 bits, since a sum that overflows is an error.
    parts = first.unionAll(second).selectExpr(
        "side",
        f"pmod(hash, {_BUCKETS}) AS bucket",
        "shiftright(hash, 38) AS high",
        "shiftright(hash, 12) & 67108863 AS low",
        "1 AS one",
    )
    sums = parts.groupBy("side", "bucket").sum("high", "low", "one")
    return engine.collect(sums.toDF("side", "bucket", "high", "low", "rows")).sort("side", "bucket")


def _row_hash(frame: DataFrame) -> str:
    return _hash_of([quoted(name) for name in frame.columns])


def _hash_of(values: Sequence[str]) -> str:
    """xxhash64 skips a NULL, so (NULL, 1) and (1, NULL) would collide without the flags."""
    return f"xxhash64({', '.join(f'isnull({value}), {value}' for value in values)})"
