"""One unchanging state of a table."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from lakehouse_dq.model.results import Version
from lakehouse_dq.sql.types import Schema
from lakehouse_dq.storage.locations import Item, Location, reaching

MANY_FILES = 500
_SMALL_FILE = 200_000
_MOST_GATHERED = 200_000_000
_FILES_AT_ONCE = 250


@dataclass(frozen=True)
class DataFile:
    path: str
    """Relative to the table."""
    size: int
    rows: int | None
    partition: Mapping[str, str | None] = field(default_factory=dict)
    nulls: Mapping[str, int | None] = field(default_factory=dict)
    """By column, as are the bounds. What is missing or None is not known."""
    lows: Mapping[str, Any] = field(default_factory=dict)
    highs: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, eq=False)
class Snapshot:
    version: Version
    schema: Schema
    location: Location | None = None
    files: tuple[DataFile, ...] = ()
    reader: Callable[[], pl.LazyFrame] | None = None
    """Set when the rows are not simply those of the Parquet `files`: CSV, deletion vectors, partitions."""
    rows: pl.DataFrame | None = None
    """Those of the `files`, if they have been read already."""

    @property
    def uris(self) -> list[str]:
        return [f"{self.location.uri}/{file.path}" for file in self.files] if self.location else []

    def scan(self, origin: str | None = None) -> pl.LazyFrame:
        """`origin` names a further column, for the URI of each row's file. It needs plain files."""
        if self.reader:
            return self.reader()
        if not (self.location and self.files):
            return pl.LazyFrame(schema=self.schema)
        if not origin and are_scattered([file.size for file in self.files]):
            return self._gathered.lazy()
        return self._scan_files(self.uris, origin)

    @cached_property
    def _gathered(self) -> pl.DataFrame:
        if self.rows is not None:
            return self.rows
        assert self.location
        with reaching(self.location):
            return gather(self.uris, self._scan_files)

    def _scan_files(self, uris: list[str], origin: str | None = None) -> pl.LazyFrame:
        assert self.location
        return pl.scan_parquet(
            uris,
            schema=dict(self.schema),
            glob=False,
            include_file_paths=origin,
            hive_partitioning=False,
            missing_columns="insert",
            extra_columns="ignore",
            cast_options=_OLDER_FILES,
            storage_options=self.location.storage_options,
        )

    @cached_property
    def row_count(self) -> int:
        counts = [file.rows for file in self.files if file.rows is not None]
        if not self.reader and len(counts) == len(self.files):
            return sum(counts)
        return int(self.scan().select(pl.len()).collect().item())


# A file may predate a wider type or a new field, and Spark writes timestamps as nanoseconds.
_OLDER_FILES = pl.ScanCastOptions(
    integer_cast="upcast",
    float_cast="upcast",
    datetime_cast=("nanosecond-downcast", "microsecond-downcast", "convert-timezone"),
    missing_struct_fields="insert",
    extra_struct_fields="ignore",
)


def are_scattered(sizes: Sequence[int]) -> bool:
    """Whether opening the files costs more than reading them, so that it is best done once."""
    return len(sizes) >= MANY_FILES and sum(sizes) <= min(len(sizes) * _SMALL_FILE, _MOST_GATHERED)


def gather(files: list[Item], scan: Callable[[list[Item]], pl.LazyFrame]) -> pl.DataFrame:
    """A few at a time, so that the memory of each file's own small columns is used again."""
    batches = [files[start : start + _FILES_AT_ONCE] for start in range(0, len(files), _FILES_AT_ONCE)]
    with ThreadPoolExecutor(2) as pool:
        return pl.concat(pool.map(lambda batch: scan(batch).collect().rechunk(), batches))


def memory_snapshot(name: str, rows: pl.DataFrame) -> Snapshot:
    return Snapshot(version=Version(name, None, "memory"), schema=rows.schema, reader=rows.lazy)
