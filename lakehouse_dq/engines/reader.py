"""A project's tables, as one engine sees them during one piece of work."""

from collections.abc import Callable, Mapping
from itertools import count

import polars as pl
from sqlglot import exp

from lakehouse_dq.engines.protocol import Engine, Frame
from lakehouse_dq.model.declarations import EngineName, Kind, Relation, SqlBody
from lakehouse_dq.model.errors import EvaluationError, spelling_hint
from lakehouse_dq.sql.dialect import line_of
from lakehouse_dq.sql.references import table_key, table_references
from lakehouse_dq.sql.types import Schema
from lakehouse_dq.storage.snapshots import Snapshot


class Reader:
    def __init__(
        self, engine: Engine, relations: Mapping[str, Relation], snapshot: Callable[[str], Snapshot]
    ):
        self.engine = engine
        self.relations = relations
        self.snapshot = snapshot
        self._frames: dict[str, Frame] = {}
        self._schemas: dict[str, Schema] = {}
        self._scanned: dict[str, Snapshot] = {}
        self._numbers = count()

    @property
    def engine_name(self) -> EngineName:
        return self.engine.name

    def table(self, key: str) -> Frame:
        """A Table, View or source, or rows that were given a key by `name`."""
        if key not in self._frames:
            self._frames[key] = self._open(key)
        return self._frames[key]

    def name(self, frame: Frame) -> str:
        """A key by which trees can read these rows."""
        key = f"_ldq_rows_{next(self._numbers)}"
        self._frames[key] = frame
        return key

    def scan(self, snapshot: Snapshot) -> str:
        """A key for a snapshot's rows."""
        self._scanned[key := self.name(self.engine.scan(snapshot))] = snapshot
        return key

    def files_of(self, key: str) -> Snapshot | None:
        """If its rows are simply those of some Parquet files."""
        relation = self.relations.get(key)
        is_stored = relation and relation.kind in (Kind.TABLE, Kind.SOURCE)
        snapshot = self.snapshot(key) if is_stored else self._scanned.get(key)
        return None if snapshot is None or snapshot.reader else snapshot

    def schema(self, key: str) -> Schema:
        if key not in self._schemas:
            self._schemas[key] = self.engine.schema(self.table(key))
        return self._schemas[key]

    def query(self, tree: exp.Query) -> Frame:
        tables = {}
        for reference in table_references(tree):
            try:
                tables[table_key(reference)] = self.table(table_key(reference))
            except EvaluationError as error:
                error.line = error.line or line_of(reference)
                raise
        return self.engine.query(tree, tables)

    def define(self, tree: exp.Query) -> str:
        """A key for a query's rows."""
        return self.name(self.query(tree))

    def collect(self, tree: exp.Query) -> pl.DataFrame:
        return self.engine.collect(self.query(tree))

    def _open(self, key: str) -> Frame:
        relation = self.relations.get(key)
        if relation is None:
            names = [known.name for known in self.relations.values()]
            raise EvaluationError(f"Unknown table '{key}'.", spelling_hint(key, names))
        if relation.kind is Kind.FOLDER:
            raise EvaluationError(f"{relation.name} is a Folder.", "Read it in Python, with self.folder().")
        if relation.kind is not Kind.VIEW:
            return self.engine.scan(self.snapshot(key))
        assert isinstance(relation.body, SqlBody)
        try:
            query = relation.body.queries[0].copy()
            query.meta["place"] = relation.place
            return self.query(query)
        except EvaluationError as error:
            error.place = error.place or relation.place.at(error.line)
            raise
