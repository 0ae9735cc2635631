"""What Polars and Spark both provide."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Protocol

import polars as pl
from sqlglot import exp

from lakehouse_dq.model.declarations import EngineName
from lakehouse_dq.sql.types import Schema
from lakehouse_dq.storage.locations import Location
from lakehouse_dq.storage.snapshots import Snapshot

Frame = Any
"""An engine's own lazy rows: a Polars LazyFrame or a Spark DataFrame."""

ROWS_PER_FILE = 500_000
"""Few enough that an upsert rewrites little."""

PROJECT_CODE = ModuleType("_ldq_project")
"""The package under which a project's own modules are loaded."""
sys.modules[PROJECT_CODE.__name__] = PROJECT_CODE


def is_spark_frame(rows: object) -> bool:
    """Told without importing pyspark."""
    return hasattr(type(rows), "toArrow") and hasattr(type(rows), "sparkSession")


def spark_rows(frame: Frame) -> pl.DataFrame:
    """Arrow refuses a NULL struct that has a field which cannot be NULL, so all are made nullable."""
    is_nested = any(field.dataType.typeName() in ("struct", "array", "map") for field in frame.schema)
    return pl.DataFrame((frame.to(frame.schema.toNullable()) if is_nested else frame).toArrow())


@dataclass(frozen=True)
class Narrowed:
    """Two sides of a comparison, less any rows that are known to cancel out."""

    first: Frame
    second: Frame
    first_rows: int
    second_rows: int
    are_equal: bool = False
    left: tuple[int, int] | None = None
    """How many rows each still has, if all that cancel out are gone. They are then too many to hold."""


@dataclass(frozen=True)
class Suspects:
    """The rows that may break a rule about a key, if there are any, and how many others cannot."""

    rows: Frame | None
    cleared: int
    condition: exp.Expr | None = None
    """True of just those rows, and quick to test, if the engine has such a way."""
    count: int = 0
    """Of the rows that meet `condition`."""


@dataclass(frozen=True)
class Flagged:
    """How many rows there are, how many have each flag, and the first few of those."""

    total: int
    counts: Mapping[str, int]
    rows: pl.DataFrame
    """Without the flags."""
    places: Mapping[str, Iterable[int]]
    """Where in `rows` each sampled flag's are, in order."""


class Engine(Protocol):
    """Whatever goes wrong in a query comes out as an `EvaluationError`."""

    name: EngineName

    def scan(self, snapshot: Snapshot, origin: str | None = None) -> Frame:
        """`origin` names a column to add, with the URI of each row's file. Only for plain Parquet."""

    def query(self, tree: exp.Query, tables: Mapping[str, Frame]) -> Frame:
        """Plan a query over tables given by key. It reads no rows, and does not change the tree."""

    def adopt(self, rows: object) -> Frame:
        """Take in a frame of any supported kind, with its columns as Spark's types."""

    def schema(self, frame: Frame) -> Schema: ...

    def collect(self, frame: Frame) -> pl.DataFrame:
        """Bring the rows into this process. For counts, samples and what a user asks to see."""

    def hold(self, frame: Frame) -> Frame:
        """Evaluate once, for several later queries."""

    def write(self, frame: Frame, directory: Location, partition_by: Sequence[str] = ()) -> None:
        """Write Parquet files, at any depth, whose names mean nothing.

        Each holds all of the columns, and the rows of one partition, `ROWS_PER_FILE` at most.
        """

    def narrow(self, first: Frame, second: Frame) -> Narrowed:
        """Count two frames of one schema, and leave out as many of their common rows as is cheap."""

    def flagged(self, frame: Frame, flags: Sequence[str], sampled: Sequence[str], limit: int) -> Flagged:
        """In one pass. `flags` are the frame's last columns, and the other flat ones give the rows' order."""

    def suspects(self, frame: Frame, key: Sequence[str], among: Frame | None) -> Suspects | None:
        """The rows whose key is not in `among`; without it, any whose key may repeat. None if not quick."""
