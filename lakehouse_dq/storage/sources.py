"""Tables that others write: a Delta table, or Parquet, CSV or JSON-lines files."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cached_property
from typing import cast

import polars as pl

from lakehouse_dq.model.declarations import SourceDeclaration
from lakehouse_dq.model.errors import StorageError
from lakehouse_dq.model.results import Version
from lakehouse_dq.project.files import digest
from lakehouse_dq.sql.types import spark_type
from lakehouse_dq.storage import text_files
from lakehouse_dq.storage.delta_reading import Published, open_delta
from lakehouse_dq.storage.locations import Entry, Location, Outcome, locate
from lakehouse_dq.storage.parquet_files import parquet_snapshot
from lakehouse_dq.storage.snapshots import Snapshot

_FORMATS = {
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".csv", ".tsv", ".txt"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
}


@dataclass(frozen=True, eq=False)
class SourceFiles:
    """The files of a source as they were listed. Nothing is read until `snapshot` is asked for."""

    source: SourceDeclaration
    folder: Location
    entries: tuple[Entry, ...]
    format: str
    _reading: threading.RLock = field(default_factory=threading.RLock, init=False)
    _outcomes: dict[object, object] = field(default_factory=dict, init=False)

    @cached_property
    def version(self) -> Version:
        return Version(self.source.name, None, digest(self.source.digest, repr(self.entries)))

    @property
    def written_at(self) -> datetime:
        return datetime.fromtimestamp(max(entry.modified for entry in self.entries), UTC)

    @property
    def snapshot(self) -> Snapshot:
        return self._once(self._open)

    def require_unchanged(self) -> None:
        """Plain files cannot be pinned as a Delta version can, so a change under a run is an error."""
        found = self.folder.each(lambda entry: (self.folder / entry.path).stat(), self.entries)
        for entry, now in zip(self.entries, found, strict=True):
            # An object store gives whole seconds for one file, and fractions in a listing.
            slack = 1 if "://" in self.folder.uri else 0
            if not now or now.size != entry.size or abs(now.modified - entry.modified) > slack:
                raise StorageError(
                    f"{(self.folder / entry.path).uri}, of the source {self.source.name}, changed while "
                    "this run was reading it. Run again once its writer has finished."
                )

    def _once(self, read: Callable[[], Outcome]) -> Outcome:
        """A failure is kept too, or each of the source's validations would read it again."""
        with self._reading:
            if read not in self._outcomes:
                try:
                    self._outcomes[read] = read()
                except StorageError as error:
                    self._outcomes[read] = error
        if isinstance(outcome := self._outcomes[read], StorageError):
            raise StorageError(str(outcome))
        return cast(Outcome, outcome)

    def _open(self) -> Snapshot:
        if self.format == "parquet":
            return parquet_snapshot(self.source, self.version, self.folder, self.entries)
        if self.format == "csv":
            schema = text_files.csv_schema(self.source, self.folder / self.entries[0].path)
        else:
            schema = self._once(self._text_rows).schema
        return Snapshot(
            version=self.version, schema=schema, reader=lambda: self._once(self._text_rows).lazy()
        )

    def _text_rows(self) -> pl.DataFrame:
        read = text_files.read_csv if self.format == "csv" else text_files.read_json_lines
        rows = read(self.source, [self.folder / entry.path for entry in self.entries])
        return rows.cast({name: spark_type(dtype) for name, dtype in rows.schema.items()})


def open_source(source: SourceDeclaration) -> Published | SourceFiles:
    if source.path is None:
        raise StorageError(f"{source.name} is in Spark's catalog, so only Spark can read it.")
    whole = locate(source.path, source.storage_options)
    if entry := whole.stat():
        parent, _, name = source.path.rpartition("/")
        folder, entries = locate(parent, source.storage_options), [Entry(name, entry.size, entry.modified)]
    elif "_delta_log" in whole.folders() and (table := open_delta(source.name, whole)):
        return table
    else:
        folder, entries = _matching_files(source.path, source)
    formats = {_FORMATS.get(f".{entry.path.rpartition('.')[2].lower()}", "") for entry in entries}
    if not entries:
        raise StorageError(f"The source {source.name} has no data at {source.path}. Correct its `path`.")
    if len(formats) > 1 or "" in formats:
        raise StorageError(
            f"The source {source.name} is not all Parquet, all CSV or all JSON lines. "
            f"Narrow its `path` to files that end in one of {', '.join(_FORMATS)}."
        )
    return SourceFiles(source, folder, tuple(entries), formats.pop())


def _matching_files(path: str, source: SourceDeclaration) -> tuple[Location, list[Entry]]:
    folder, pattern = locate(path, source.storage_options), ["**", "*"]
    if not (entries := folder.files()) and (glob := re.fullmatch(r"([^*?[]*)/([^/]*[*?[].*)", path)):
        folder, pattern = locate(glob[1], source.storage_options), glob[2].split("/")
        entries = folder.files()
    return folder, [e for e in entries if _is_data(e.path) and _matches(e.path.split("/"), pattern)]


def _is_data(path: str) -> bool:
    """Writers leave markers such as _SUCCESS and .crc files beside their data."""
    return not any(part.startswith((".", "_", "~$")) and "=" not in part for part in path.split("/"))


def _matches(parts: list[str], pattern: list[str]) -> bool:
    if not (parts and pattern):
        return not parts and not pattern
    if pattern[0] == "**":
        return len(pattern) == 1 or _matches(parts, pattern[1:]) or _matches(parts[1:], pattern)
    return fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])
