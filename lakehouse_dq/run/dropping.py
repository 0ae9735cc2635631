"""Parts a Table's incoming rows into those to keep and those for its quarantine."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl
from sqlglot import exp

from lakehouse_dq.engines.reader import Reader
from lakehouse_dq.model.declarations import EngineName, TableDeclaration
from lakehouse_dq.model.errors import EvaluationError, UnsupportedOnPolars
from lakehouse_dq.model.results import now
from lakehouse_dq.project.quarantines import quarantine_key
from lakehouse_dq.run.auditing import Screenings, screen
from lakehouse_dq.run.evolution import reshaped, union_schema
from lakehouse_dq.run.keyed_rows import held
from lakehouse_dq.run.workspace import Workspace
from lakehouse_dq.sql import build, types

REASONS, RUN_ID, REJECTED_AT = "_ldq_reasons", "_ldq_run_id", "_ldq_rejected_at"
_ADDED: types.Schema = {REASONS: pl.List(types.STRING), RUN_ID: types.STRING, REJECTED_AT: types.TIMESTAMP}


@dataclass(frozen=True)
class Parted:
    kept: str
    rejected: str
    """With the quarantine's own columns."""
    outcomes: Screenings


def quarantine_schema(table: types.Schema) -> types.Schema:
    if taken := [name for name in table if name.lower() in _ADDED]:
        raise EvaluationError(f"The quarantine has a column {taken[0]} of its own.", "Rename yours.")
    return {**table, **_ADDED}


def part(table: TableDeclaration, rows: str, reader: Reader, workspace: Workspace) -> Parted:
    """A Table that stays on Polars still has Spark for a rule that Polars declines."""
    try:
        return _part(table, rows, reader, workspace)
    except UnsupportedOnPolars:
        if table.engine is not EngineName.POLARS or EngineName.SPARK not in workspace.engines.order(None):
            raise
    spark = workspace.reader(workspace.engines.get(EngineName.SPARK))
    parted = _part(table, spark.name(spark.engine.adopt(reader.table(rows))), spark, workspace)
    kept, rejected = (
        reader.name(reader.engine.adopt(spark.table(k))) for k in (parted.kept, parted.rejected)
    )
    return Parted(kept, rejected, parted.outcomes)


def _part(table: TableDeclaration, rows: str, reader: Reader, workspace: Workspace) -> Parted:
    schema, rows = quarantine_schema(reader.schema(rows)), held(rows, reader)
    screening = screen(table, rows, reader, workspace)
    flags = {name: f"_ldq_breaks_{n}" for n, name in enumerate(screening.reasons)}
    columns = [name for name in schema if name not in _ADDED]
    flagged = kept = rows
    if flags:
        projected = [build.named(broken, flags[name]) for name, broken in screening.reasons.items()]
        # Held, so that each row falls on exactly one side even if a rule could answer differently twice.
        flagged = held(reader.define(build.select([exp.Star(), *projected], rows)), reader)
        kept = reader.define(
            build.select([*map(build.column, columns)], flagged, where=build.negate(_any(flags)))
        )
    added = {
        REASONS: _reasons(flags),
        RUN_ID: build.literal(workspace.workflow_id),
        REJECTED_AT: build.literal(now()),
    }
    named = [*map(build.column, columns), *(build.named(value, name) for name, value in added.items())]
    return Parted(kept, reader.define(build.select(named, flagged, where=_any(flags))), screening.outcomes)


def stage_rejected(table: TableDeclaration, rejected: str, reader: Reader, workspace: Workspace) -> int:
    """Stage the batch, and count it. The quarantine keeps every column that any of its rows ever had."""
    tables, engine = workspace.tables, reader.engine
    quarantine = tables.relations[quarantine_key(table)]
    base, schema = tables.base(quarantine.key), reader.schema(rejected)
    if base and base.snapshot.files:
        schema = union_schema(base.snapshot.schema, schema)
    batch = tables.stage(quarantine, reader.table(reshaped(rejected, schema, reader)), engine)
    if base and list(schema.items()) != list(base.snapshot.schema.items()):
        earlier = reshaped(reader.scan(base.snapshot), schema, reader)
        tables.stage_earlier(quarantine, reader.table(earlier), engine)
    return batch.row_count


def _any(flags: Mapping[str, str]) -> exp.Expr:
    return build.any_of(map(build.column, flags.values()))


def _reasons(flags: Mapping[str, str]) -> exp.Expr:
    if not flags:
        return build.cast(exp.Null(), _ADDED[REASONS])
    names = [build.when(build.column(flag), build.literal(name)) for name, flag in flags.items()]
    return build.call("array_compact", build.call("array", *names))
