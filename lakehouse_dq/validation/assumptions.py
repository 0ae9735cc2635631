"""An Assumption: a rule that no row may satisfy."""

from collections.abc import Sequence

from sqlglot import exp

from lakehouse_dq.model.declarations import AssumptionDeclaration, SqlBody
from lakehouse_dq.model.rules import Audit, Finding, Rule, Tally


def assumption_audit(assumption: AssumptionDeclaration, rows: str | None) -> Audit:
    """`rows` is None for a frame that has neither rows nor columns."""
    if rows is None:
        return Audit((), lambda _: _judge([Tally(examined=0, violations=0)]))
    query = assumption.body.queries[0] if isinstance(assumption.body, SqlBody) else None
    return Audit([Rule(name=assumption.name, rows=rows, holds=exp.false(), query=query)], _judge)


def _judge(tallies: Sequence[Tally]) -> Finding:
    (found,) = tallies
    return Finding(
        passed=not found.violations, counts={"violation_count": found.violations}, diagnostics=found.sample
    )
