"""The Parquet files that engines write into a table, and what Delta's log says of each."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any
from urllib.parse import unquote
from uuid import uuid4

import polars as pl
from deltalake import DeltaTable
from deltalake.transaction import AddAction, RemoveAction

from lakehouse_dq.model.errors import EvaluationError
from lakehouse_dq.sql import types
from lakehouse_dq.storage.locations import Entry, Location, reaching
from lakehouse_dq.storage.snapshots import DataFile

_OURS = r"^data-[0-9a-f]{32}/"


def staging_directory(number: int | None = None) -> str:
    return f"data-{uuid4().int if number is None else number:032x}"


def is_ours(path: str) -> bool:
    """Our files hold their partition columns too, and their statistics can be trusted."""
    return bool(re.match(_OURS, path))


def staged_files(
    location: Location, directory: str, schema: types.Schema, partition_by: Sequence[str] = ()
) -> tuple[DataFile, ...]:
    """The files with rows that an engine wrote into a directory of the table, as their footers tell."""
    from pyarrow.parquet import ParquetFile

    def described(entry: Entry) -> DataFile | None:
        path = f"{directory}/{entry.path}"
        with reaching(location / path), (location / path).open() as content:
            parquet = ParquetFile(content)
            if not parquet.metadata.num_rows:
                return None
            batches = parquet.iter_batches(1, columns=partition_by, use_threads=False)
            first = pl.DataFrame(next(batches)).row(0, named=True) if partition_by else {}
            statistics = footer_statistics(parquet.metadata, schema)
        partition = {name: _partition_text(name, first[name]) for name in partition_by}
        return DataFile(path, entry.size, parquet.metadata.num_rows, partition, *statistics)

    written = [entry for entry in (location / directory).files() if entry.path.endswith(".parquet")]
    return tuple(filter(None, location.each(described, written)))


def listed_files(handle: DeltaTable) -> tuple[DataFile, ...]:
    """The files of a published version."""
    added = pl.DataFrame(handle.get_add_actions())
    # Other writers round bounds, and leave them standing when they delete rows.
    described = [
        pl.when(pl.col("path").str.contains(_OURS)).then(name).alias(name)
        if name in added.columns
        else pl.lit(None).alias(name)
        for name in ("partition", "null_count", "min", "max")
    ]
    files = []
    for path, size, rows, partition, *statistics in added.select(
        "path", "size_bytes", "num_records", *described
    ).iter_rows():
        texts = {name: _partition_text(name, value) for name, value in (partition or {}).items()}
        files.append(DataFile(unquote(path), size, rows, texts, *(known or {} for known in statistics)))
    return tuple(files)


def add_action(file: DataFile, *, changes_data: bool = True) -> AddAction:
    parts = {"minValues": file.lows, "maxValues": file.highs, "nullCount": file.nulls}
    statistics = {name: _without(file.partition, values) for name, values in parts.items()}
    text = _json({"numRecords": file.rows, **statistics})
    return AddAction(file.path, file.size, dict(file.partition), _milliseconds(), changes_data, text)


def remove_action(file: DataFile, *, changes_data: bool = True) -> RemoveAction:
    return RemoveAction(file.path, changes_data, _milliseconds(), file.size, dict(file.partition))


def footer_statistics(footer: Any, schema: types.Schema) -> tuple[dict[str, Any], ...]:
    """NULL counts, lows and highs. Floats get no bounds, because a footer's leave out NaN."""
    nulls, lows, highs = {}, {}, {}
    groups = [group for n in range(footer.num_row_groups) if (group := footer.row_group(n)).num_rows]
    for position in range(footer.num_columns):
        column = footer.schema.column(position)
        dtype = schema.get(column.name) if column.name == column.path else None
        parts = [group.column(position).statistics for group in groups if dtype is not None]
        if dtype is None or not all(part is not None and part.has_null_count for part in parts):
            continue
        nulls[column.name] = sum(part.null_count for part in parts)
        filled = [part for part, group in zip(parts, groups, strict=True) if part.null_count < group.num_rows]
        is_ordered = not dtype.is_float() and dtype not in (types.BINARY, types.BOOLEAN)
        if is_ordered and filled and all(part.has_min_max for part in filled):
            # A date can lie beyond the years that Python has.
            with suppress(OverflowError, ValueError):
                lows[column.name], highs[column.name] = _bounds(filled, dtype)
    return nulls, lows, highs


def _bounds(parts: Sequence[Any], dtype: pl.DataType) -> tuple[Any, Any]:
    if not isinstance(dtype, pl.Datetime):
        return min(part.min for part in parts), max(part.max for part in parts)
    # To give a timestamp, pyarrow would import pandas, which takes longer than most tables do.
    if "timeUnit=microseconds" not in str(parts[0].logical_type):
        raise ValueError("Only another writer uses another unit, and its bounds are of no use.")
    ends = min(part.min_raw for part in parts), max(part.max_raw for part in parts)
    epoch = datetime(1970, 1, 1, tzinfo=UTC if dtype.time_zone else None)
    return epoch + timedelta(microseconds=ends[0]), epoch + timedelta(microseconds=ends[1])


def _partition_text(name: str, value: Any) -> str | None:
    match value:
        case None:
            return None
        case "":
            raise EvaluationError(
                f"The partition column {name} holds empty text, which Delta would read back as NULL.",
                "Replace it, as nullif() does, or partition by another column.",
            )
        case bool() | Decimal():
            return _json(value)
        case datetime():
            return value.replace(tzinfo=None).isoformat("T" if value.tzinfo else " ", "microseconds") + (
                "Z" if value.tzinfo else ""
            )
    return str(value)


def _json(value: Any) -> str:
    """The json module would write a decimal as text or round it to a float."""
    match value:
        case Mapping():
            return "{" + ",".join(f"{json.dumps(name)}:{_json(part)}" for name, part in value.items()) + "}"
        case Decimal():
            return format(value, "f")
        case date():
            return json.dumps(value.isoformat().replace("+00:00", "Z"))
    return json.dumps(value)


def _without(names: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in names}


def _milliseconds() -> int:
    return int(time.time() * 1000)
