"""One Table's load, up to its candidate: types, drop, keys, merge, thresholds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl
from sqlglot import exp

from lakehouse_dq.engines.protocol import Engine
from lakehouse_dq.model.declarations import TableDeclaration
from lakehouse_dq.model.errors import EvaluationError
from lakehouse_dq.model.rules import Finding, Rule
from lakehouse_dq.run.auditing import Screenings
from lakehouse_dq.run.bodies import evaluate_body, is_blank
from lakehouse_dq.run.deleting import delete_keys
from lakehouse_dq.run.dropping import part, stage_rejected
from lakehouse_dq.run.evolution import Layout, extended_schema, losses, reshaped
from lakehouse_dq.run.keyed_rows import Keyed, counted, held, together
from lakehouse_dq.run.merging import merge_files, merge_rows
from lakehouse_dq.run.self_reading import reader_for
from lakehouse_dq.run.tables import loaded_mark, partitioning
from lakehouse_dq.run.thresholds import refusals
from lakehouse_dq.run.workspace import Workspace
from lakehouse_dq.sql import build, types
from lakehouse_dq.sql.columns import find_columns
from lakehouse_dq.storage import marks
from lakehouse_dq.storage.snapshots import Snapshot, memory_snapshot
from lakehouse_dq.validation.conforming import conform
from lakehouse_dq.validation.constraints import constraint_rules
from lakehouse_dq.validation.evaluator import tally

Staged = tuple[Snapshot, Mapping[str, int]]
"""The table as it would be, and the rows read, inserted, updated and deleted."""


def planned_schema(table: TableDeclaration, engine: Engine, workspace: Workspace) -> types.Schema:
    """The columns of a SQL Table. All that a load would plan is planned, and no row is read."""
    base = workspace.tables.base(table.key) if table.key in table.reads else None
    own = (
        memory_snapshot(table.name, pl.DataFrame(schema=base.snapshot.schema))
        if base and base.was_loaded
        else None
    )
    reader = reader_for(table, own, engine, workspace)
    given, *deletes = evaluate_body(table, reader, workspace)
    schema = reader.schema(conform(table, given, reader)[0])
    partitioning(table, schema)
    for keys in deletes:
        delete_keys(table, keys, schema, reader)
    return schema


class _Refused(Exception):
    def __init__(self, finding: Finding) -> None:
        self.finding = finding


class TableLoad:
    def __init__(self, table: TableDeclaration, engine: Engine, workspace: Workspace) -> None:
        self._table, self._engine, self._workspace, self._tables = table, engine, workspace, workspace.tables
        base = self._tables.base(table.key)
        self._base = base if base and base.was_loaded else None
        self._stored = self._base.snapshot if self._base else None
        self._extends = table.incremental and bool(self._stored) and not workspace.options.full_refresh
        self._tables.begin(table, extends=self._extends)
        self._reader = reader_for(table, self._stored if self._extends else None, engine, workspace)
        self.screenings: Screenings = {}

    def stage(self) -> Finding:
        try:
            rows, deletes = self._incoming()
            rows, rejected = self._screened(rows)
            dropped = stage_rejected(self._table, rejected, self._reader, self._workspace) if rejected else 0
            rejected = rejected if dropped else None
            if self._extends and self._stored and self._stored.row_count:
                after, counts = self._extend(self._stored, rows, deletes, rejected)
            else:
                after, counts = self._replace(rows, rejected)
        except _Refused as refused:
            # Its validations will be skipped, so this is the only word of what may be the real cause.
            idle = (v for v, outcome in self.screenings.items() if isinstance(outcome, Exception))
            causes = [
                f"{v.name} could not be evaluated, so it dropped nothing: run `ldq check`." for v in idle
            ]
            return replace(refused.finding, messages=(*refused.finding.messages, *causes))
        counts = {**counts, "read": counts["read"] + dropped, "rejected": dropped}
        before = self._stored.row_count if self._stored else 0
        if not self._workspace.options.force and (
            found := refusals(self._table, before, after.row_count, counts)
        ):
            return Finding(passed=False, counts={"read": counts["read"], "rejected": dropped}, messages=found)
        columns = {name: types.type_name(dtype) for name, dtype in after.schema.items()}
        return Finding(passed=True, counts=counts, details={"row_count": after.row_count, "columns": columns})

    def _incoming(self) -> tuple[str, str | None]:
        """The rows with the table's next columns, and the keys to delete."""
        table, reader = self._table, self._reader
        given, *more = evaluate_body(table, reader, self._workspace)
        if more and not table.incremental:
            raise EvaluationError("Only an incremental Table gives keys to delete.", "Return just the rows.")
        stored = self._stored.schema if self._extends and self._stored else None
        if not reader.schema(given) and (known := table.schema or stored):
            nulls = [build.named(build.cast(exp.Null(), dtype), name) for name, dtype in known.items()]
            given = reader.define(exp.Select(expressions=nulls, where=exp.Where(this=exp.false())))
        elif self._extends and table.primary_key:
            given = held(given, reader)
        if stored:
            # A column of bare NULLs has no type to offer.
            before = {name.lower(): dtype for name, dtype in stored.items()}
            schema = {
                name: before.get(name.lower(), dtype) if dtype == types.VOID else dtype
                for name, dtype in reader.schema(given).items()
            }
            given = reshaped(given, schema, reader)
        rows, lossless = conform(table, given, reader)
        self._require(lossless)
        if stored and self._stored and self._stored.row_count:
            rows = self._fitted(rows, stored)
        if not more or is_blank(more[0], reader):
            return rows, None
        deletes, sound = delete_keys(table, held(more[0], reader), reader.schema(rows), reader)
        self._require(sound)
        return rows, deletes

    def _fitted(self, rows: str, stored: types.Schema) -> str:
        schema = extended_schema(self._table, stored, self._reader.schema(rows))
        if lost := losses(stored, schema):
            if counted(rows, self._reader):
                raise EvaluationError(
                    f"Loading {self._table.name} would {' and '.join(lost)} in its stored rows.",
                    "Undo that, run `ldq build --allow-destructive`, or pass --full-refresh.",
                )
            schema = stored
        return reshaped(rows, schema, self._reader)

    def _screened(self, rows: str) -> tuple[str, str | None]:
        """The rows to keep, and those that `drop` rules reject."""
        if not self._workspace.project.graph.screens(self._table.key):
            return rows, None
        parted = part(self._table, rows, self._reader, self._workspace)
        self.screenings = parted.outcomes
        return parted.kept, parted.rejected

    def _replace(self, rows: str, rejected: str | None) -> Staged:
        table, reader, stored = self._table, self._reader, self._stored
        schema = reader.schema(rows)
        keyed = self._keyed(schema)
        has_keys = stored and keyed and {n.lower() for n in keyed.key} <= {n.lower() for n in stored.schema}
        before = self._scan(stored, schema) if stored and stored.row_count and has_keys else None
        spared = 0
        if before and keyed and rejected:
            # A rejected row leaves the row that it would have replaced, unless that breaks a rule too.
            earlier = keyed.apart_from(keyed.among(before, rejected), rows)
            good = part(table, earlier, reader, self._workspace).kept
            rows, spared = together([rows, good], reader), counted(good, reader)
        after = self._tables.stage(table, reader.table(rows), self._engine)
        written = self._scan(after)
        self._require(constraint_rules(table, written, reader))
        counts = {"inserted": after.row_count, "updated": 0, "deleted": stored.row_count if stored else 0}
        if before and keyed:
            counts = keyed.changes(before, written).counts
        if not any(counts.values()) and self._has_layout(schema):
            after = self._tables.stage_nothing(table)
        return after, {"read": after.row_count - spared, **counts}

    def _extend(self, stored: Snapshot, rows: str, deletes: str | None, rejected: str | None) -> Staged:
        table, reader = self._table, self._reader
        schema = reader.schema(rows)
        is_same = self._has_layout(schema)
        keeps_files = is_same and not stored.reader
        result: str | None
        if keyed := self._keyed(schema):
            self._require(constraint_rules(replace(table, unique_keys=()), rows, reader))
            if deletes and rejected:
                deletes = keyed.apart_from(deletes, rejected)
            merge = (
                merge_files(stored, rows, deletes, keyed)
                if keeps_files
                else merge_rows(self._scan(stored, schema), rows, deletes, keyed)
            )
            counts, kept = {"read": counted(rows, reader), **merge.counts}, merge.kept
            result = merge.rows if any(merge.counts.values()) or not is_same else None
        else:
            kept = stored.files if keeps_files else ()
            result = rows if keeps_files else together([self._scan(stored, schema), rows], reader)
        after = (
            self._tables.stage_beside(table, reader.table(result), self._engine, kept) if result else stored
        )
        if not keyed:
            added = after.row_count - stored.row_count
            counts = {"read": added, "inserted": added, "updated": 0, "deleted": 0}
        is_unchanged = is_same and not any(counts[name] for name in ("inserted", "updated", "deleted"))
        if is_unchanged:
            after = self._tables.stage_nothing(table)
        if not self._keys_held():
            self._require(constraint_rules(table, self._scan(after), reader))
        elif not is_unchanged:
            unchecked = replace(table, primary_key=(), not_null=() if keyed else table.not_null)
            self._require(constraint_rules(unchecked, self._scan(after), reader))
        return after, counts

    def _keys_held(self) -> bool:
        """Whether this very declaration checked the stored rows, so that only new ones need checking."""
        base = self._base
        return bool(
            base
            and base.mark(marks.LOADED) == loaded_mark(self._table)
            and base.mark(marks.KEYS_HELD_IN) == base.rows_version
        )

    def _has_layout(self, schema: types.Schema) -> bool:
        wanted = Layout(schema, partitioning(self._table, schema))
        return bool(self._base and Layout(self._base.snapshot.schema, self._base.partition_by) == wanted)

    def _keyed(self, schema: types.Schema) -> Keyed | None:
        key = find_columns(self._table.primary_key, schema, "Primary key")
        return Keyed(key, self._reader) if key else None

    def _scan(self, snapshot: Snapshot, schema: types.Schema | None = None) -> str:
        rows = self._reader.scan(snapshot)
        return reshaped(rows, schema, self._reader) if schema else rows

    def _require(self, rules: Sequence[Rule]) -> None:
        limit = self._workspace.sample_rows
        tallies = zip(rules, tally(rules, self._reader, limit, self._table.sensitive), strict=True)
        if broken := [(rule, found) for rule, found in tallies if found.violations]:
            messages = tuple(f"Found {found.violations:,} {rule.name}." for rule, found in broken)
            rows = tuple(row for _, found in broken for row in found.sample)[:limit]
            raise _Refused(Finding(passed=False, counts={}, messages=messages, diagnostics=rows))
