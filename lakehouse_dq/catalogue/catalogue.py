"""The Delta tables under `_catalogue`."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from uuid import uuid4

import polars as pl

from lakehouse_dq.catalogue import records
from lakehouse_dq.catalogue.journal import Journal, abandoned_journals
from lakehouse_dq.model.declarations import Declaration
from lakehouse_dq.model.errors import StorageError, UsageError
from lakehouse_dq.model.results import Node, Result, Run, RunReport, Status, now
from lakehouse_dq.storage.appending import append_once
from lakehouse_dq.storage.delta_reading import open_delta
from lakehouse_dq.storage.locations import Location, reaching
from lakehouse_dq.storage.snapshots import Snapshot, memory_snapshot

TABLES: Mapping[str, pl.Schema] = {
    "runs": records.RUNS,
    "results": records.RESULTS,
    "declarations": records.DECLARATIONS,
    "deliveries": records.DELIVERIES,
}
# Rows are only ever added, so an old Delta version holds nothing that the newest lacks.
_PROPERTIES = {
    "delta.logRetentionDuration": "interval 1 day",
    "delta.deletedFileRetentionDuration": "interval 6 hours",
    # A key matters only until its journal is gone, which the next command sees to.
    "delta.setTransactionRetentionDuration": "interval 30 days",
}
_RECENT_RUNS = 10


class Catalogue:
    """Opening and reading it create nothing.

    Environments may share one. Given an `environment`, what is installed and what is latest are its own.
    """

    def __init__(self, location: Location, environment: str | None = None) -> None:
        self.location, self._environment = location, environment
        self._is_foreign = pl.col("environment").ne(pl.lit(environment, pl.String)).fill_null(False)
        self._stamp = location / "format.json"
        self._exists = self._check_format()

    def snapshot(self, table: str) -> Snapshot:
        stored = open_delta(table, self.location / table)
        return stored.snapshot if stored else memory_snapshot(table, pl.DataFrame(schema=TABLES[table]))

    def scan(self, table: str) -> pl.LazyFrame:
        return self.snapshot(table).scan()

    def collect(self, rows: pl.LazyFrame) -> pl.DataFrame:
        with reaching(self.location):
            return rows.collect()

    def append(self, table: str, rows: Sequence[records.Record], key: str) -> None:
        """At most once for each key."""
        if rows:
            self._create()
            append_once(self.location / table, records.as_frame(rows, TABLES[table]), key, _PROPERTIES)

    def installed(self) -> dict[str, str]:
        """The digest of each installed declaration, by logical id."""
        own = self.scan("declarations").filter(~self._is_foreign)
        rows = self.collect(own.sort("installed_at").select("logical_id", "digest"))
        return {logical_id: digest for logical_id, digest in dict(rows.iter_rows()).items() if digest}

    def edits(self, declarations: Sequence[Declaration]) -> tuple[list[Declaration], list[str]]:
        """The declarations that are new or edited, and the ids of installed ones that are gone."""
        installed = self.installed()
        edited = [d for d in declarations if installed.pop(d.logical_id, None) != d.digest]
        return edited, list(installed)

    def install(self, edited: Sequence[Declaration], removed: Sequence[str]) -> None:
        rows: list[records.Record] = [
            {"logical_id": d.logical_id, "kind": d.kind, "file": d.place.file, "digest": d.digest}
            for d in edited
        ]
        rows += [{"logical_id": logical_id} for logical_id in removed]
        stamp = {"installed_at": now(), "environment": self._environment}
        self.append("declarations", [row | stamp for row in rows], f"install/{uuid4()}")

    def begin(self, run: Run, nodes: Sequence[Node]) -> Journal:
        self._create()
        journal = Journal(self.location / "live" / run.workflow_id, run, nodes)
        journal.begin()
        return journal

    def close(self, journal: Journal, report: RunReport) -> RunReport:
        """Store a run. If that fails, its journal stays, and a later command stores it."""
        try:
            report = journal.end(report)
            self._store(report, journal.records_of(report.results))
            journal.remove()
        finally:
            journal.liveness.stop()
        return report

    def close_abandoned(self) -> None:
        """Store the runs whose processes are gone."""
        for journal in abandoned_journals(self.location / "live"):
            self.close(journal, journal.as_abandoned())

    def unstored_runs(self) -> list[RunReport]:
        """Store the abandoned runs, and give those that could not be stored, as without write access."""
        try:
            self.close_abandoned()
        except StorageError:
            return [journal.as_abandoned() for journal in abandoned_journals(self.location / "live")]
        return []

    def store(self, report: RunReport) -> None:
        """Unless a run with its workflow id is stored."""
        self._store(report, [records.result_record(r, report.run, n) for n, r in enumerate(report.results)])

    def _store(self, report: RunReport, results: Sequence[records.Record]) -> None:
        # Results first: a run that is listed has them all.
        key = f"run/{report.workflow_id}"
        self.append("results", results, key)
        self.append("runs", [records.report_record(report)], key)

    def unknown_runs(self, workflow_ids: Collection[str]) -> set[str]:
        """Those with which no live or stored run's id starts."""
        # In this order, since a run leaves `live` only once it is stored.
        known = (self.location / "live").folders()
        known += self.runs(pl.col("workflow_id").str.contains_any(list(workflow_ids)))[
            "workflow_id"
        ].to_list()
        return {asked for asked in workflow_ids if not any(name.startswith(asked) for name in known)}

    def latest_results(
        self, logical_ids: Collection[str], *, executed: bool = False, before: datetime | None = None
    ) -> dict[str, Result]:
        """The last result of each that has one; with `executed`, the last that was not skipped."""
        found: dict[str, Result] = {}
        if not logical_ids:
            return found
        logical_id, collected = pl.col("logical_id"), pl.col("collected_at")
        results, runs = self.scan("results"), self.scan("runs")
        starts = runs.filter(~self._is_foreign).select("started_at")
        if self._environment:
            foreign = self.collect(runs.filter(self._is_foreign).select("workflow_id")).to_series()
            results = results.filter(~pl.col("workflow_id").is_in(foreign.implode()))
        if executed:
            results = results.filter(pl.col("status") != Status.SKIPPED.value)
        if before:
            results, starts = results.filter(collected < before), starts.filter(pl.col("started_at") < before)
        recently = self.collect(starts.select(pl.col("started_at").top_k(_RECENT_RUNS).min())).item()
        # Nearly all are in the last few runs, so the files of older ones are seldom read.
        for rows in (results.filter(collected >= recently), results) if recently else (results,):
            if wanted := [name for name in logical_ids if name not in found]:
                rows = rows.filter(logical_id.is_in(wanted))
                last = self.collect(rows.group_by(logical_id).agg(collected.max()))
                if last.height:
                    rows = rows.filter(collected.is_between(*last["collected_at"].sort().gather([0, -1])))
                    latest = self.collect(rows.join(last.lazy(), on=last.columns, how="semi"))
                    found |= {row["logical_id"]: records.read_result(row) for row in latest.to_dicts()}
        return found

    def runs(self, where: pl.Expr | None = None, limit: int | None = None) -> pl.DataFrame:
        """Rows of the runs table, newest first."""
        wanted = self.scan("runs").filter(True if where is None else where)
        return self.collect(wanted.sort("started_at", descending=True).slice(0, limit))

    def runs_starting(self, prefix: str) -> pl.Expr:
        """The condition for the runs whose workflow ids start as given. There must be one."""
        where = pl.col("workflow_id").str.starts_with(prefix)
        if self.runs(where, 1).is_empty():
            raise UsageError(f"No run's workflow id starts with '{prefix}'. `ldq history` lists them.")
        return where

    def results_of(self, runs: pl.DataFrame) -> pl.LazyFrame:
        if runs.is_empty():
            return pl.LazyFrame(schema=records.RESULTS)
        return self.scan("results").filter(
            pl.col("collected_at") >= runs["started_at"].min(),
            pl.col("workflow_id").is_in(runs["workflow_id"].implode()),
        )

    def reports(self, where: pl.Expr | None = None, limit: int | None = None) -> list[RunReport]:
        """Whole runs, newest first. `where` is over the columns of the runs table."""
        runs = self.runs(where, limit)
        results = defaultdict(list)
        for row in self.collect(self.results_of(runs).sort("position")).iter_rows(named=True):
            results[row["workflow_id"]].append(records.read_result(row))
        return [records.read_report(run, results[run["workflow_id"]]) for run in runs.iter_rows(named=True)]

    def _check_format(self) -> bool:
        if (stamp := self._stamp.read()) is None:
            return False
        try:
            version = int(json.loads(stamp)["format_version"])
        except (ValueError, KeyError, TypeError):
            raise StorageError(
                f"{self._stamp.uri} does not give the catalogue's format version. Restore the file."
            ) from None
        if version > records.FORMAT_VERSION:
            raise StorageError(
                f"The catalogue at {self.location.uri} has format {version}, and this release reads up to "
                f"{records.FORMAT_VERSION}. Upgrade lakehouse-dq."
            )
        return True

    def _create(self) -> None:
        if not self._exists:
            self._stamp.create(json.dumps({"format_version": records.FORMAT_VERSION}).encode())
            self._exists = self._check_format()
