"""The Polars engine."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from typing import Any, Literal

import polars as pl
from polars.exceptions import PanicException, PolarsError
from sqlglot import exp

from lakehouse_dq.engines import narrowing
from lakehouse_dq.engines.polars_first_rows import first_rows
from lakehouse_dq.engines.polars_keys import repeated_keys, unmatched_keys
from lakehouse_dq.engines.polars_narrowing import narrow_flat
from lakehouse_dq.engines.protocol import ROWS_PER_FILE, Flagged, Narrowed, Suspects, spark_rows
from lakehouse_dq.model.declarations import EngineName
from lakehouse_dq.model.errors import EvaluationError, UnsupportedOnPolars
from lakehouse_dq.model.results import now
from lakehouse_dq.sql import types
from lakehouse_dq.sql.columns import distinct_names
from lakehouse_dq.sql.polars import compile_query
from lakehouse_dq.sql.polars.guards import failing, guard_error
from lakehouse_dq.storage.locations import Location, reaching
from lakehouse_dq.storage.snapshots import Snapshot

_ROWS_IN_A_BATCH = 100_000


@dataclass(eq=False)
class PolarsEngine:
    timezone: str = "UTC"
    mode: Literal["auto", "streaming", "in-memory"] = "auto"
    started_at: datetime = field(default_factory=now)
    name: EngineName = EngineName.POLARS

    def scan(self, snapshot: Snapshot, origin: str | None = None) -> pl.LazyFrame:
        with _translated():
            return snapshot.scan(origin) if origin else snapshot.scan()

    def query(self, tree: exp.Query, tables: Mapping[str, pl.LazyFrame]) -> pl.LazyFrame:
        try:
            with _translated():
                streams = self.mode != "in-memory"
                return compile_query(
                    tree, tables, timezone=self.timezone, now=self.started_at, streams=streams
                )
        except RecursionError:
            raise UnsupportedOnPolars("SQL that is nested this deeply") from None

    def adopt(self, rows: Any) -> pl.LazyFrame:
        with _translated():
            if not isinstance(rows, pl.LazyFrame):
                rows = _eager(rows).lazy()
            schema = rows.collect_schema()
            names = zip(schema, distinct_names(schema), strict=True)
            wanted = {name: types.spark_type(dtype) for name, dtype in schema.items()}
            finer = [n for n, name in enumerate(schema) if getattr(schema[name], "time_unit", None) == "ns"]
            if finer:
                rows = rows.with_columns(_in_whole_microseconds(n, schema.names()[n]) for n in finer)
            adopted: pl.LazyFrame = rows.cast({n: t for n, t in wanted.items() if t != schema[n]})
            return adopted.rename({old: new for old, new in names if old != new})

    def schema(self, frame: pl.LazyFrame) -> types.Schema:
        with _translated():
            return frame.collect_schema()

    def collect(self, frame: pl.LazyFrame) -> pl.DataFrame:
        with _translated():
            return frame.collect(engine=self.mode)

    def hold(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        return self.collect(frame).lazy()

    def write(self, frame: pl.LazyFrame, directory: Location, partition_by: Sequence[str] = ()) -> None:
        numbers = count()
        files = pl.PartitionBy(
            directory.uri,
            # Polars' own paths hold the values, and NULL would share one with the text that stands for it.
            file_path_provider=lambda _: f"part-{next(numbers):05}.parquet",
            key=list(partition_by) or None,
            include_key=True if partition_by else None,
            max_rows_per_file=ROWS_PER_FILE,
            approximate_bytes_per_file=None,
        )
        try:
            with _translated():
                frame.sink_parquet(
                    files,
                    compression="snappy",
                    mkdir=True,
                    # The commit would otherwise wait for the disk to take all the files.
                    sync_on_close="data",
                    storage_options=directory.storage_options,
                    engine=self.mode,
                )
        except OSError:
            with reaching(directory):
                raise

    def narrow(self, first: pl.LazyFrame, second: pl.LazyFrame) -> Narrowed:
        if not narrowing.can_hash(self.schema(first)):
            return narrowing.held_whole(self, first, second)
        return narrow_flat(first, second, self.collect)

    def flagged(
        self, frame: pl.LazyFrame, flags: Sequence[str], sampled: Sequence[str], limit: int
    ) -> Flagged:
        columns = dict(list(self.schema(frame).items())[: -len(flags)])
        with _translated():
            batches = frame.collect_batches(
                chunk_size=_ROWS_IN_A_BATCH, maintain_order=False, engine=self.mode
            )
            return first_rows(batches, columns, flags, sampled, limit)

    def suspects(
        self, frame: pl.LazyFrame, key: Sequence[str], among: pl.LazyFrame | None
    ) -> Suspects | None:
        if among is None:
            return repeated_keys(frame, key, self.collect)
        return unmatched_keys(frame, key, among, self.collect)


def has_guards(frame: pl.LazyFrame) -> bool:
    """Whether a compiled query may fail or decline once it meets the rows. It errs towards yes."""
    plan = frame.explain(optimized=False)
    return "strict_cast(Int8)" in plan or "python_udf" in plan


def _in_whole_microseconds(position: int, name: str) -> pl.Expr:
    message = f"'{name}' holds nanoseconds, which Spark and Delta do not. Use .dt.truncate('1us')."
    return failing(pl.nth(position), pl.nth(position).to_physical() % 1000 != 0, message).alias(name)


def _eager(rows: Any) -> pl.DataFrame:
    if isinstance(rows, pl.DataFrame):
        return rows
    if hasattr(rows, "toArrow"):
        return spark_rows(rows)
    if hasattr(rows, "__arrow_c_stream__"):
        return pl.DataFrame(rows)
    found = "nothing" if rows is None else f"a {type(rows).__name__}"
    raise EvaluationError(f"Got {found} where rows were expected.", "Return a Polars or Spark frame.")


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (PolarsError, PanicException) as error:
        # After its first paragraph, Polars prints the plan.
        cause = f"{type(error).__name__}: {str(error).strip().split(chr(10) * 2)[0]}"
        # A panic is a fault in Polars and not in the query, so Spark may still answer.
        if isinstance(error, PanicException) and not guard_error(error):
            raise UnsupportedOnPolars(f"A query that meets a bug ({cause})") from error
        raise guard_error(error) or EvaluationError(cause) from error
