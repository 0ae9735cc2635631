"""The Spark engine. Rows stay on the executors until `collect` asks for them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

import polars as pl
from pyspark import cloudpickle
from pyspark.sql import DataFrame, SparkSession
from sqlglot import exp

from lakehouse_dq.engines import narrowing, polars_first_rows
from lakehouse_dq.engines.polars_engine import PolarsEngine
from lakehouse_dq.engines.protocol import (
    PROJECT_CODE,
    Flagged,
    Narrowed,
    Suspects,
    is_spark_frame,
    spark_rows,
)
from lakehouse_dq.engines.spark.binding import bound, stop_the_clock
from lakehouse_dq.engines.spark.catalog_tables import CatalogSnapshot, CatalogTable, open_catalog_table
from lakehouse_dq.engines.spark.errors import translated
from lakehouse_dq.engines.spark.files import Files
from lakehouse_dq.engines.spark.first_rows import first_rows
from lakehouse_dq.engines.spark.schemas import from_spark, quoted
from lakehouse_dq.engines.spark.sessions import Lease
from lakehouse_dq.engines.spark.shortcuts import narrow_flat, repeated_keys
from lakehouse_dq.model.declarations import EngineName, SourceDeclaration
from lakehouse_dq.sql import types
from lakehouse_dq.sql.columns import distinct_names
from lakehouse_dq.sql.dialect import to_sql
from lakehouse_dq.storage.locations import Location
from lakehouse_dq.storage.snapshots import Snapshot
from lakehouse_dq.storage.store import Store

_MOST_FETCHED_ROWS = 5_000

# A project's modules exist only in this process, so a UDF must carry its code to the executors.
cloudpickle.register_pickle_by_value(PROJECT_CODE)  # type: ignore[no-untyped-call]


class SparkEngine:
    name = EngineName.SPARK

    def __init__(self, lease: Lease, polars: PolarsEngine) -> None:
        self.lease, self._polars = lease, polars
        self._files = Files(lease, polars)
        self._scans: WeakKeyDictionary[Snapshot, dict[str | None, DataFrame]] = WeakKeyDictionary()
        self._views: WeakKeyDictionary[DataFrame, str] = WeakKeyDictionary()
        self._trees: WeakKeyDictionary[DataFrame, list[exp.Query]] = WeakKeyDictionary()
        """The queries behind each frame, in which to find the line of an error."""

    @property
    def session(self) -> SparkSession:
        return self.lease.session

    @contextmanager
    def working(self, trees: Sequence[exp.Query] = ()) -> Iterator[None]:
        """Around all use of the session: its jobs end with the run, and its errors become ours."""
        # With no queries to look in, an error is left for the use around this one to explain.
        with nullcontext() if self.lease.is_in_use and not trees else translated(trees), self.lease.in_use():
            yield

    def catalog_table(self, source: SourceDeclaration) -> CatalogTable:
        with self.working():
            return open_catalog_table(source, self, self.session)

    def provider_session(self, store: Store) -> SparkSession:
        """A session in which a table that is saved by name is still there in the next run."""
        lease = self.lease
        has_no_catalog = lease.is_ours and self.session.conf.get("spark.sql.catalogImplementation") != "hive"
        if not (has_no_catalog and lease.has_delta):
            return self.session
        from lakehouse_dq.engines.spark.lasting_tables import LakehouseSession

        return LakehouseSession(self.session, store)

    def scan(self, snapshot: Snapshot, origin: str | None = None) -> DataFrame:
        if isinstance(snapshot, CatalogSnapshot):
            return self.adopt(snapshot.frame)
        known = self._scans.setdefault(snapshot, {})
        if origin not in known:
            with self.working():
                known[origin] = self._files.read(snapshot, origin)
        return known[origin]

    def query(self, tree: exp.Query, tables: Mapping[str, DataFrame]) -> DataFrame:
        with self.working():
            tree = bound(tree, {key: self._view(frame) for key, frame in tables.items()})
            columns = (name for frame in tables.values() for name in frame.columns)
            stop_the_clock(tree, self._polars.started_at, columns)
            trees = [tree, *self._behind(*tables.values())]
            with translated(trees):
                frame = _named_apart(self.session.sql(to_sql(tree)))
        self._trees[frame] = trees
        return frame

    def adopt(self, rows: Any) -> DataFrame:
        with self.working():
            if not is_spark_frame(rows):
                return self._files.hand_over(self._polars.adopt(rows))
            if rows.sparkSession is not self.session:
                rows = self._from_other_session(rows)
            return _named_apart(rows)

    def schema(self, frame: DataFrame) -> types.Schema:
        with translated():
            return {field.name: from_spark(field.dataType) for field in frame.schema}

    def collect(self, frame: DataFrame) -> pl.DataFrame:
        with self.working(self._behind(frame)):
            rows = spark_rows(self._within_arrow(frame))
        return rows.cast({name: types.spark_type(dtype) for name, dtype in rows.schema.items()})

    def hold(self, frame: DataFrame) -> DataFrame:
        with self.working(self._behind(frame)):
            return frame.localCheckpoint()

    def write(self, frame: DataFrame, directory: Location, partition_by: Sequence[str] = ()) -> None:
        with self.working(self._behind(frame)):
            self._files.write(frame, directory, partition_by)

    def narrow(self, first: DataFrame, second: DataFrame) -> Narrowed:
        if not narrowing.can_hash(self.schema(first)):
            return narrowing.held_whole(self, first, second)
        with self.working(self._behind(first, second)):
            return narrow_flat(self, first, second)

    def flagged(self, frame: DataFrame, flags: Sequence[str], sampled: Sequence[str], limit: int) -> Flagged:
        with self.working(self._behind(frame)):
            columns = dict(list(self.schema(frame).items())[: -len(flags)])
            # Mostly few rows are flagged, and fetching them takes a stage less than an aggregate.
            if (few := self.collect(frame.limit(_MOST_FETCHED_ROWS + 1))).height <= _MOST_FETCHED_ROWS:
                return polars_first_rows.first_rows([few], columns, flags, sampled, limit)
            return first_rows(self, self._within_arrow(frame), columns, flags, sampled, limit)

    def suspects(self, frame: DataFrame, key: Sequence[str], among: DataFrame | None) -> Suspects | None:
        """A lookup is quickest as one more join in the shared scan."""
        schema = self.schema(frame)
        if among is not None or not narrowing.can_hash({name: schema[name] for name in key}):
            return None
        with self.working(self._behind(frame)):
            return repeated_keys(self, frame, key)

    def _within_arrow(self, frame: DataFrame) -> DataFrame:
        schema = self.schema(frame)
        opaque = [name for name, dtype in schema.items() if _is_beyond_arrow(dtype)]
        as_text = {name: f"CAST({quoted(name)} AS STRING) AS {quoted(name)}" for name in opaque}
        return frame.selectExpr(*(as_text.get(name, quoted(name)) for name in schema)) if opaque else frame

    def _view(self, frame: DataFrame) -> str:
        if frame not in self._views:
            name = f"_ldq_{uuid4().hex}"
            frame.createTempView(name)
            if not self.lease.is_classic:
                self.lease.at_close(self.session.catalog.dropTempView, name)
            self._views[frame] = name
        return self._views[frame]

    def _behind(self, *frames: DataFrame) -> list[exp.Query]:
        return list({id(tree): tree for frame in frames for tree in self._trees.get(frame, ())}.values())

    def _from_other_session(self, frame: DataFrame) -> DataFrame:
        """Code that calls `getOrCreate` gets the process's session, and not this run's copy of it."""
        if not (self.lease.is_classic and hasattr(frame, "_jdf")):
            return self._files.hand_over(self._polars.adopt(frame))
        datasets = self.session._jvm.org.apache.spark.sql.classic.Dataset  # type: ignore[union-attr]
        return DataFrame(datasets.ofRows(self.session._jsparkSession, frame._jdf.logicalPlan()), self.session)


def _is_beyond_arrow(dtype: pl.DataType) -> bool:
    """A type that only Spark has, or that of `map()`, whose keys can be nothing but NULL."""
    inner = types.inner_types(dtype)
    has_void_keys = isinstance(dtype, pl.Map) and inner[0] == types.VOID
    return dtype == pl.Object or has_void_keys or any(map(_is_beyond_arrow, inner))


def _named_apart(frame: DataFrame) -> DataFrame:
    names = distinct_names(frame.columns)
    return frame if names == frame.columns else frame.toDF(*names)
