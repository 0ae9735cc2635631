"""Murmur3 as Spark has it: each byte that is left over is a signed word of its own.

Its steps take a whole number, or a column of unsigned 64-bit ones.
"""

import struct
from typing import Any

import polars as pl

from lakehouse_dq.sql import types

_WORD = 2**32 - 1
# Each step passes over the whole column, however few values are that long.
_MOST_BYTES = 256


def of_bytes(data: bytes, seed: int) -> int:
    for word in struct.unpack(f"<{len(data) // 4}i{len(data) % 4}b", data):
        seed = _mixed(seed, word)
    return int(_finished(seed, len(data)))


def of_column(values: pl.Series, seeds: pl.Series) -> pl.Series | None:
    """A NULL keeps its seed. None for values that must be hashed one by one."""
    if values.dtype in (types.STRING, types.BINARY):
        hashes = _of_texts(values.cast(pl.Binary), seeds)
    elif values.dtype.is_integer() or values.dtype == types.BOOLEAN or types.is_datetime(values.dtype):
        is_long = values.dtype == types.BIGINT or isinstance(values.dtype, pl.Datetime)
        hashes = _mixed(seeds, words := _unsigned(values.to_physical()))
        hashes = _finished(_mixed(hashes, words // 2**32), 8) if is_long else _finished(hashes, 4)
    else:
        return None
    return None if hashes is None else hashes.zip_with(values.is_not_null(), seeds)


def _of_texts(data: pl.Series, seeds: pl.Series) -> pl.Series | None:
    sizes = data.bin.size().cast(pl.UInt64)
    if (longest := int(sizes.fill_null(0).to_frame().max().item())) > _MOST_BYTES:
        return None
    parts: list[tuple[pl.Expr, int, Any]] = [
        (pl.lit(start), 4, pl.Int32) for start in range(0, longest - 3, 4)
    ]
    parts += [(pl.first().bin.size().cast(pl.Int64) // 4 * 4 + extra, 1, pl.Int8) for extra in range(3)]
    for start, size, dtype in parts:
        words = (
            data.to_frame().select(pl.first().bin.slice(start, size).bin.reinterpret(dtype=dtype)).to_series()
        )
        seeds = _mixed(seeds, _unsigned(words)).zip_with(words.is_not_null(), seeds)
    return pl.Series(_finished(seeds, sizes))


def _unsigned(numbers: pl.Series) -> pl.Series:
    return numbers.cast(pl.Int64).reinterpret(signed=False)


def _mixed(seed: Any, word: Any) -> Any:
    word = word * 0xCC9E2D51 & _WORD
    seed = seed ^ (word * 2**15 | word // 2**17) * 0x1B873593 & _WORD
    return (seed * 2**13 | seed // 2**19) * 5 + 0xE6546B64 & _WORD


def _finished(seed: Any, length: Any) -> Any:
    seed = seed ^ length
    seed = (seed ^ seed // 2**16) * 0x85EBCA6B & _WORD
    seed = (seed ^ seed // 2**13) * 0xC2B2AE35 & _WORD
    return seed ^ seed // 2**16
