"""Digests, and Spark's own hashes of values."""

import hashlib
import math
import struct
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import polars as pl
from xxhash import xxh64_intdigest

from lakehouse_dq.model.errors import UnsupportedOnPolars
from lakehouse_dq.sql import types
from lakehouse_dq.sql.polars import murmur
from lakehouse_dq.sql.polars.batches import exprs, in_batches, per_row
from lakehouse_dq.sql.polars.coercion import Bytes, Int, known
from lakehouse_dq.sql.polars.predicates import check_comparable
from lakehouse_dq.sql.polars.registry import function
from lakehouse_dq.sql.polars.scope import Scope
from lakehouse_dq.sql.polars.values import Value, constant
from lakehouse_dq.sql.types import BIGINT, BINARY, INT, STRING

try:
    # On short values, such as the parts of a key, it takes half the time of OpenSSL's.
    from _md5 import md5 as _md5  # type: ignore[import-not-found]
except ImportError:
    _md5 = partial(hashlib.md5, usedforsecurity=False)

_SEED = 42
_Hash = Callable[[bytes, int], int]


@function("md5", algorithm="md5")
@function("sha", "sha1", algorithm="sha1")
def _digest(scope: Scope, data: Bytes, *, algorithm: str) -> Value:
    start = _md5 if algorithm == "md5" else getattr(hashlib, algorithm)

    def of_batch(batch: pl.Series) -> pl.Series:
        digests = [None if item is None else start(item).digest() for item in batch.to_list()]
        return pl.Series(digests, dtype=BINARY)

    return Value(in_batches(of_batch, BINARY, data.expr).bin.encode("hex"), STRING)


@function("sha2")
def _sha2(scope: Scope, data: Bytes, bits: Int) -> Value:
    size = known(bits, "A number of bits") or 256
    return (
        _digest(scope, data, algorithm=f"sha{size}")
        if size in (224, 256, 384, 512)
        else constant(None, STRING)
    )


@function("crc32")
def _crc32(scope: Scope, data: Bytes) -> Value:
    return per_row(zlib.crc32, BIGINT, data)


def _bytes_of(dtype: pl.DataType) -> Callable[[Any], bytes]:
    """The bytes that Spark hashes, from a value as Polars stores it."""
    if dtype.is_float():
        pack = struct.Struct("<f" if dtype == types.FLOAT else "<d").pack
        return lambda number: pack(math.nan if math.isnan(number) else number + 0.0)
    if isinstance(dtype, pl.Decimal) and dtype.precision > 18:
        return lambda n: n.to_bytes((n if n >= 0 else ~n).bit_length() // 8 + 1, "big", signed=True)
    if dtype in (STRING, BINARY, types.VOID):
        return str.encode if dtype == STRING else bytes
    if isinstance(dtype, pl.Duration | pl.Time):
        raise UnsupportedOnPolars(f"Hashing {types.type_name(dtype)}")
    is_long = dtype == BIGINT or isinstance(dtype, pl.Decimal | pl.Datetime)
    return struct.Struct("<q" if is_long else "<i").pack


def _hasher(dtype: pl.DataType, mix: _Hash) -> Callable[[Any, int], int]:
    """Each value's hash is the seed of the next, and a NULL is skipped."""
    if not dtype.is_nested():
        encode = _bytes_of(dtype)
        return lambda value, seed: seed if value is None else mix(encode(value), seed)
    inner = [_hasher(part, mix) for part in types.inner_types(dtype)]

    def of_parts(value: Any, seed: int) -> int:
        for position, part in enumerate(value.values() if isinstance(value, dict) else value or ()):
            seed = inner[position % len(inner)](part, seed)
        return seed

    return of_parts


@function("hash", is_strict=False, mix=murmur.of_bytes, dtype=INT)
@function("xxhash64", is_strict=False, mix=xxh64_intdigest, dtype=BIGINT)
def _hash(scope: Scope, first: Value, *rest: Value, mix: _Hash, dtype: pl.DataType) -> Value:
    values = first, *rest
    for value in values:
        check_comparable(value.type)
    hashers = [_hasher(value.type, mix) for value in values]

    def of_batch(*columns: pl.Series) -> pl.Series:
        seeds = pl.repeat(_SEED, len(columns[0]), dtype=pl.UInt64, eager=True)
        for hasher, column in zip(hashers, columns, strict=True):
            if (hashes := murmur.of_column(column, seeds) if mix is murmur.of_bytes else None) is None:
                hashes = pl.Series(
                    list(map(hasher, column.to_physical().to_list(), seeds.to_list())), dtype=pl.UInt64
                )
            seeds = hashes
        return seeds.cast(dtype, wrap_numerical=True)

    return Value(in_batches(of_batch, dtype, *exprs(values)), dtype)
