"""Checks that users write in SQL."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import BeforeValidator
from sqlglot import exp

from lakehouse_dq.model.declarations import Policy
from lakehouse_dq.model.rules import Audit, Finding, Rule, Tally
from lakehouse_dq.project.checks.actions import Mistake, NullPolicy, SourceAction, Subject
from lakehouse_dq.project.checks.fields import Condition, Name, OnViolation, Query, Source, listed
from lakehouse_dq.project.documents import Settings, Steps
from lakehouse_dq.sql import build


class Expectation(Settings):
    """SQL that must be true of each row."""

    name: Name
    expression: Condition
    description: str = ""
    on_violation: OnViolation | None = None


Expectations = Annotated[tuple[Expectation, ...], BeforeValidator(listed)]


class _Expecting(NullPolicy):
    expectations: Expectations = ()

    @property
    def policies(self) -> set[Policy]:
        return {e.on_violation or self.on_violation for e in self.expectations} or {self.on_violation}

    def trees(self) -> Iterator[tuple[Steps, exp.Expr]]:
        yield from super().trees()
        for n, expectation in enumerate(self.expectations):
            yield ("expectations", n, "expression"), expectation.expression

    def mistakes(self) -> Iterator[Mistake]:
        yield from super().mistakes()
        for name, count in Counter(expectation.name.lower() for expectation in self.expectations).items():
            if count > 1:
                yield "expectations", f"{count} expectations are named '{name}'.", "Give each its own name."

    def audit_of_expectations(self, rows: str) -> Audit:
        parts = {}
        for expectation in self.expectations:
            holds = expectation.expression.copy()
            parts[expectation.name] = Rule(
                name=expectation.name,
                rows=rows,
                holds=build.binary(exp.NullSafeNEQ, holds, exp.false()) if self.nulls == "ignore" else holds,
                where=self.where(),
                policy=expectation.on_violation or self.on_violation,
            )
        return self.audit_of_parts(parts, "expectation")


class CustomExpectations(_Expecting, SourceAction):
    """Every expectation is true of each row."""

    test_type = "custom_expectations"
    can_drop = True
    expectations: Expectations

    def audit(self, on: Subject) -> Audit:
        return self.audit_of_expectations(on.rows)


class CustomSql(_Expecting):
    """A query returns no rows; or, with expectations, they are true of each row that it returns."""

    test_type = "custom_sql"
    source: Source | None = None
    sql: Query

    @property
    def subject(self) -> str | None:
        return self.source

    def tables(self) -> Iterator[tuple[str, str]]:
        if self.source:
            yield "source", self.source

    def trees(self) -> Iterator[tuple[Steps, exp.Expr]]:
        yield ("sql",), self.sql
        yield from super().trees()

    def mistakes(self) -> Iterator[Mistake]:
        yield from super().mistakes()
        if self.allow.is_percentage and not (self.expectations or self.source):
            yield "allow", "There is no table to take a percentage of.", "Give `source`, or allow a count."

    def audit(self, on: Subject) -> Audit:
        rows = on.planner.define(self.sql)
        if self.expectations:
            return self.audit_of_expectations(rows)
        rules = [Rule(name=self.name, rows=rows, holds=exp.false(), where=self.where(), query=self.sql)]
        if self.allow.is_percentage:
            rules.append(Rule(name=self.name, rows=on.rows, holds=exp.true()))
        return Audit(rules, self._judge_returned)

    def _judge_returned(self, tallies: Sequence[Tally]) -> Finding:
        """How many rows a query examined is not known, unless its source was counted."""
        finding = self.finding(replace(tallies[0], examined=max(tallies[-1].examined, 1)))
        return replace(finding, examined=tallies[1].examined if len(tallies) > 1 else None)
