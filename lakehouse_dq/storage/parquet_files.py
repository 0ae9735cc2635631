"""Parquet sources: one schema for all of the files, with the columns that their folders' names hold."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from urllib.parse import unquote

import polars as pl
from polars.exceptions import PolarsError

from lakehouse_dq.model.declarations import SourceDeclaration
from lakehouse_dq.model.errors import StorageError
from lakehouse_dq.model.results import Version
from lakehouse_dq.sql import types
from lakehouse_dq.storage.locations import Entry, Location, reaching
from lakehouse_dq.storage.snapshots import DataFile, Snapshot, are_scattered, gather
from lakehouse_dq.storage.text_values import convert, declared_spellings

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_FILE = "_ldq_file"
Columns = tuple[tuple[str, pl.DataType], ...]


def parquet_snapshot(
    source: SourceDeclaration, version: Version, folder: Location, entries: Sequence[Entry]
) -> Snapshot:
    files = [folder / entry.path for entry in entries]
    alike, gathered = _surveyed(folder, files, [entry.size for entry in entries])
    stored = _shared_schema(alike, source)
    partitions = _partitions(files, entries, stored, source)
    found = {**stored, **partitions.drop(_FILE).schema}
    spelled = declared_spellings(source, found, files[0].uri)
    schema = {spelled[n.lower()]: source.schema.get(spelled[n.lower()], dtype) for n, dtype in found.items()}
    if list(alike) == [tuple(schema.items())]:
        listed = tuple(DataFile(entry.path, entry.size, None) for entry in entries)
        held = None if gathered is None else gathered.drop(_FILE)
        return Snapshot(version=version, schema=schema, location=folder, files=listed, rows=held)

    def rows() -> pl.LazyFrame:
        scans = [_open(group, _FILE) for group in alike.values()] if gathered is None else [gathered.lazy()]
        parts = (
            _as_shared(scan, dict(columns), stored, source)
            for scan, columns in zip(scans, alike, strict=True)
        )
        whole = pl.concat(parts, how="diagonal")
        whole = whole.with_columns(
            pl.col(_FILE).replace_strict(partitions[_FILE], column).alias(column.name)
            for column in partitions.drop(_FILE)
        )
        return whole.select(
            _declared(pl.col(name), dtype, schema[spelled[name.lower()]], source).alias(spelled[name.lower()])
            for name, dtype in found.items()
        )

    return Snapshot(version=version, schema=schema, reader=rows)


def _surveyed(
    folder: Location, files: list[Location], sizes: Sequence[int]
) -> tuple[dict[Columns, list[Location]], pl.DataFrame | None]:
    """The files by their columns; and their rows, if they are alike and best read at once."""
    gathered = None
    if are_scattered(sizes):
        with suppress(PolarsError, OSError):
            gathered = gather(files, partial(_open, path_column=_FILE))
    # Polars refuses files whose columns differ, except in whether a timestamp has a zone.
    if gathered is not None and not any(types.holds(dtype, pl.Datetime) for dtype in gathered.dtypes):
        return {_columns(files[0]): files}, gathered
    alike = defaultdict(list)
    for file, columns in zip(files, folder.each(_columns, files), strict=True):
        alike[columns].append(file)
    return alike, gathered if len(alike) == 1 else None


def _columns(file: Location) -> Columns:
    with reaching(file):
        return tuple(_open([file]).collect_schema().items())


def _open(files: Sequence[Location], path_column: str | None = None) -> pl.LazyFrame:
    return pl.scan_parquet(
        [file.uri for file in files],
        glob=False,
        hive_partitioning=False,
        include_file_paths=path_column,
        storage_options=files[0].storage_options,
    )


def _shared_schema(alike: Mapping[Columns, Sequence[Location]], source: SourceDeclaration) -> types.Schema:
    """Every file's columns, matched by name in any case, each with the widest of its types."""
    shared: dict[str, tuple[str, pl.DataType, Location]] = {}
    for columns, (file, *_) in alike.items():
        for name, dtype in ((name, types.spark_type(given)) for name, given in columns):
            spelled, known, first = shared.setdefault(name.lower(), (name, dtype, file))
            if types.widens(known, dtype):
                shared[name.lower()] = spelled, dtype, file
            elif not types.widens(dtype, known):
                raise StorageError(
                    f"{name} is {types.type_name(known)} in {first.uri}, and {types.type_name(dtype)} in "
                    f"{file.uri}. Make the files agree, or narrow the `path` of {source.name}."
                )
    return {name: dtype for name, dtype, _ in shared.values()}


def _partitions(
    files: Sequence[Location], entries: Sequence[Entry], stored: types.Schema, source: SourceDeclaration
) -> pl.DataFrame:
    """For each file, the values of its `name=value` folders. A column inside the files wins over these."""
    paths = [
        {unquote(name): unquote(value) for name, sign, value in parts if sign}
        for parts in ((part.partition("=") for part in entry.path.split("/")[:-1]) for entry in entries)
    ]
    inside, declared = set(map(str.lower, stored)), set(map(str.lower, source.schema))
    columns = [pl.Series(_FILE, [file.uri for file in files])]
    for name in dict.fromkeys(name for path in paths for name in path if name.lower() not in inside):
        text = pl.Series(name, [path.get(name) for path in paths], pl.String).replace(_NULL_PARTITION, None)
        guesses = (text.cast(types.INT, strict=False), text.str.to_date("%Y-%m-%d", strict=False))
        # As Spark does, but only where the text comes back the same, so that 007 keeps its zeros.
        exact = [typed for typed in guesses if typed.cast(pl.String).equals(text)]
        columns.append(exact[0] if exact and name.lower() not in declared else text)
    return pl.DataFrame(columns)


def _as_shared(
    scan: pl.LazyFrame, columns: types.Schema, stored: types.Schema, source: SourceDeclaration
) -> pl.LazyFrame:
    spelled = {name.lower(): name for name in stored}
    values = []
    for name, dtype in columns.items():
        value = pl.col(name)
        if getattr(dtype, "time_unit", None) == "ns" and name.lower() not in map(str.lower, source.schema):
            value = value.map_batches(partial(_whole_microseconds, source), dtype, is_elementwise=True)
        values.append(value.cast(stored[spelled[name.lower()]]).alias(spelled[name.lower()]))
    return scan.select(*values, _FILE)


def _whole_microseconds(source: SourceDeclaration, column: pl.Series) -> pl.Series:
    if (column.to_physical() % 1000 != 0).any():
        raise StorageError(
            f"{source.name}: {column.name} holds nanoseconds, and Spark and Delta keep microseconds. "
            "To cut them off, give the column's type in its `schema`."
        )
    return column


def _declared(column: pl.Expr, found: pl.DataType, wanted: pl.DataType, source: SourceDeclaration) -> pl.Expr:
    if types.widens(found, wanted):
        return column.cast(wanted)
    return column.map_batches(
        lambda values: convert(values, wanted, source, lambda _: source.name), wanted, is_elementwise=True
    )
