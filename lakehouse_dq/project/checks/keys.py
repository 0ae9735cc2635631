"""Checks of keys: that they are unique, and that another table has them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl
from sqlglot import exp

from lakehouse_dq.model.declarations import EngineName
from lakehouse_dq.model.rules import Audit, Lookup, Rule
from lakehouse_dq.project.checks.actions import Mistake, NullPolicy, RowAction, SourceAction, Subject
from lakehouse_dq.project.checks.fields import Columns, ColumnSet, TableKey
from lakehouse_dq.sql import build, types

Typed = Sequence[tuple[str, pl.DataType]]


class Uniqueness(NullPolicy, SourceAction):
    """No key occurs more than once. NULLs are equal to one another unless they are ignored."""

    test_type = "uniqueness"
    columns: ColumnSet

    def audit(self, on: Subject) -> Audit:
        key = [name for name, _ in on.columns("columns", self.columns)]
        where = self.where_present(key)
        return self.audit_of(Rule(name=self.name, rows=on.rows, holds=exp.true(), where=where, unique=key))


class ReferentialIntegrity(RowAction):
    """Each row's key is in another table."""

    test_type = "referential_integrity"
    reference: TableKey
    source_columns: Columns
    reference_columns: Columns

    def tables(self) -> Iterator[tuple[str, str]]:
        yield from super().tables()
        yield "reference", self.reference

    def mistakes(self) -> Iterator[Mistake]:
        yield from super().mistakes()
        if (ours := len(self.source_columns)) != (theirs := len(self.reference_columns)):
            found = f"There are {ours} source_columns and {theirs} reference_columns."
            yield "reference_columns", found, "Give as many of each; they pair by position."

    def audit(self, on: Subject) -> Audit:
        ours = on.columns("source_columns", self.source_columns)
        theirs = on.columns("reference_columns", self.reference_columns, self.reference)
        return self.audit_of(_found_in(self.reference, ours, theirs, self, on))


class AllLookupsFound(RowAction):
    """Each row matches a lookup table by columns of the same names, and gets no NULL from it."""

    test_type = "all_lookups_found"
    lookup_table: TableKey
    lookup_columns: ColumnSet
    lookup_result_columns: ColumnSet

    def tables(self) -> Iterator[tuple[str, str]]:
        yield from super().tables()
        yield "lookup_table", self.lookup_table

    def audit(self, on: Subject) -> Audit:
        lookup = self.lookup_table
        ours = on.columns("lookup_columns", self.lookup_columns)
        theirs = on.columns("lookup_columns", self.lookup_columns, lookup)
        results = [
            name for name, _ in on.columns("lookup_result_columns", self.lookup_result_columns, lookup)
        ]
        if self.nulls != "ignore":
            # Of a key's several rows any may be the one that is looked up, so none may lack a result.
            lacking = build.call("count_if", build.negate(build.all_present(results)))
            complete = build.select(
                [build.column(name) for name, _ in theirs],
                lookup,
                group_by=[build.column(name) for name, _ in theirs],
                having=build.binary(exp.EQ, lacking, build.literal(0)),
            )
            lookup = on.planner.define(complete)
        return self.audit_of(_found_in(lookup, ours, theirs, self, on))


def _found_in(other: str, ours: Typed, theirs: Typed, action: RowAction, on: Subject) -> Rule:
    """Each row's key is among the other table's. A NULL key never is."""
    prefix = build.unused_prefix(on.planner.schema(on.rows))
    keys, equalities = [], []
    for n, ((name, dtype), (their_name, their_type)) in enumerate(zip(ours, theirs, strict=True)):
        if types.STRING in (dtype, their_type) and (dtype.is_numeric() or their_type.is_numeric()):
            raise on.error(
                "source",
                f"'{name}' is {types.type_name(dtype)}, but its match '{their_name}' is "
                f"{types.type_name(their_type)}.",
                "Give both one type, in a schema or with a CAST in a View.",
            )
        keys.append(build.named(build.column(their_name), f"{prefix}key_{n}"))
        equalities.append(build.binary(exp.EQ, build.column(f"{prefix}key_{n}"), build.column(name)))
    is_two_numbers = len(ours) == 2 and all(dtype.is_integer() for _, dtype in (*ours, *theirs))
    if is_two_numbers and on.planner.engine_name is EngineName.SPARK:
        equalities = _as_one_number([key.alias for key in keys], [name for name, _ in ours])
    renamed = on.planner.define(build.select(keys, other))
    found = exp.Exists(this=build.select([build.literal(1)], renamed, where=build.all_of(equalities)))
    key = [name for name, _ in ours]
    return replace(action.each_row(on, found, key), lookup=Lookup(key, renamed))


def _as_one_number(*pairs: Sequence[str]) -> list[exp.Expr]:
    """Two pairs of whole numbers are equal. Spark looks one number up twice as fast as two."""

    def number(name: str) -> exp.Expr:
        return build.cast(build.column(name), types.BIGINT)

    mixed = (
        build.binary(exp.BitwiseXor, build.call("shiftleft", number(high), build.literal(32)), number(low))
        for high, low in pairs
    )
    # Given the first condition this makes both parts equal. As an equality, it would join the key again.
    difference = build.binary(exp.BitwiseXor, *(number(high) for high, _ in pairs))
    return [build.binary(exp.EQ, *mixed), build.binary(exp.EQ, difference, build.literal(0))]
