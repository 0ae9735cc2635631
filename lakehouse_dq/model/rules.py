"""The one shape that constraints, Assumptions, checks and contracts all take."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, Protocol

from lakehouse_dq.model.declarations import EngineName, Policy
from lakehouse_dq.model.results import Node, Result, Row, Status, now

if TYPE_CHECKING:
    import polars as pl
    from sqlglot import exp


class Planner(Protocol):
    """What making a rule needs of an engine. Rows go by a key, as tables do, and none is read."""

    @property
    def engine_name(self) -> EngineName: ...
    def schema(self, key: str) -> Mapping[str, pl.DataType]: ...
    def define(self, tree: exp.Query) -> str: ...


@dataclass(frozen=True)
class Lookup:
    """A key that must be among other rows, which have as many columns."""

    key: Sequence[str]
    among: str


@dataclass(frozen=True, kw_only=True, eq=False)
class Rule:
    """Something that must be true of each row. A row where it is false or NULL is a violation."""

    name: str
    rows: str
    """The reader's key for the rows. Rules on the same key share one scan."""
    holds: exp.Expr
    where: exp.Expr | None = None
    """Only rows where this is true are examined."""
    measures: Mapping[str, exp.Expr] = field(default_factory=dict)
    """Aggregates over all of the rows, to take in the same scan."""
    policy: Policy = Policy.FAIL
    """When its table is loaded, a `drop` rule sends the rows that break it to quarantine."""
    sampled: bool = True
    is_total: bool = False
    """Whether it stands for all the rules of its validation, so that a row which any dropped counts."""
    unique: Sequence[str] = ()
    """If given, what is examined is each value of this key, NULLs being equal, and it must occur once."""
    lookup: Lookup | None = None
    """What `holds` amounts to, if it is that, since an engine may have a quicker way."""
    query: exp.Query | None = None
    """The query that gives `rows`, if each row of it is a violation, since its shape may allow the same."""


@dataclass(frozen=True, kw_only=True)
class Tally:
    examined: int
    violations: int
    sample: tuple[Row, ...] = ()
    measures: Mapping[str, Any] = field(default_factory=dict)
    dropped: int = 0
    """How many of the violations this run sent to quarantine."""


@dataclass(frozen=True, kw_only=True)
class Finding:
    """What a validation concluded."""

    passed: bool
    counts: Mapping[str, int]
    examined: int | None = None
    messages: tuple[str, ...] = ()
    diagnostics: tuple[Row, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    blocks: bool | None = None
    """Whether it stops publication, where the validation's `on_violation` alone does not decide that."""

    def as_result(self, node: Node, engine: str | None, started_at: datetime, *, blocks: bool) -> Result:
        return Result(
            node=node,
            status=Status.PASSED if self.passed else Status.FAILED,
            blocks=not self.passed and (blocks if self.blocks is None else self.blocks),
            engine=engine,
            started_at=started_at,
            finished_at=now(),
            counts=self.counts,
            examined=self.examined,
            messages=self.messages,
            diagnostics=self.diagnostics,
            details=self.details,
        )


@dataclass(frozen=True)
class Audit:
    """A validation made ready: its rules, and how their tallies, in the same order, become a finding."""

    rules: Sequence[Rule]
    judge: Callable[[Sequence[Tally]], Finding]
