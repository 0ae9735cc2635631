"""A bound contract as a validation of its table, and what its stored statistics say later."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import zip_longest
from typing import Any

import polars as pl
from sqlglot import exp

from lakehouse_dq.contracts.compilation import Compilation, compile_document
from lakehouse_dq.contracts.conforming import conform_rows
from lakehouse_dq.contracts.namespaces import WRITTEN_AT
from lakehouse_dq.contracts.verdicts import Verdict, give_verdict, judge_guarantees, stored_values
from lakehouse_dq.engines.polars_engine import PolarsEngine
from lakehouse_dq.engines.reader import Reader
from lakehouse_dq.model.declarations import Policy, Validation
from lakehouse_dq.model.errors import LdqError, Problem
from lakehouse_dq.model.results import Result, Row, now
from lakehouse_dq.model.rules import Audit, Finding, Rule, Tally
from lakehouse_dq.model.sensitivity import MASK, Sensitivity
from lakehouse_dq.project.contract_documents import Clause
from lakehouse_dq.project.contract_files import ContractDeclaration
from lakehouse_dq.project.contract_inheritance import Contract
from lakehouse_dq.project.contract_types import contract_type_name, parse_contract_type
from lakehouse_dq.project.problems import Problems
from lakehouse_dq.sql import build, types
from lakehouse_dq.validation.evaluator import tally
from lakehouse_dq.validation.row_order import sort_keys
from lakehouse_dq.validation.samples import as_rows, violation


def contract_problems(declared: Validation, schema: types.Schema | None) -> list[Problem]:
    """The mistakes in its expressions, as far as the table's columns are known."""
    problems = Problems()
    compile_document(_contract(declared), schema, problems, is_whole=schema is not None)
    return problems.found


def contract_audit(
    declared: Validation,
    rows: str,
    reader: Reader,
    sample_rows: int,
    written_at: Callable[[], datetime],
) -> Audit:
    problems = Problems()
    compilation = compile_document(_contract(declared), reader.schema(rows), problems)
    problems.raise_any()
    conformed = conform_rows(rows, compilation.schema, reader, _contract(declared))
    rules = compilation.rules(rows)
    # Rows that are dropped can only be sampled on their way in.
    rules = [replace(rule, sampled=rule.policy is Policy.DROP) for rule in rules]
    # It only learns how many rows were dropped. As all the asserts together, it would double the scan's work.
    total = Rule(name=declared.name, rows=rows, holds=exp.true(), sampled=False, is_total=True)

    def judge(tallies: Sequence[Tally]) -> Finding:
        *own, overall = tallies
        own, casts = own[: len(rules)], own[len(rules) :]
        conformed.check(casts)
        is_asked = any(WRITTEN_AT in guarantee.reads for guarantee in compilation.guarantees)
        written = written_at() if is_asked else None
        verdict = give_verdict(compilation, own, reader.engine, now(), written)
        verdict = masked(verdict, compilation, declared.sensitive)
        details: dict[str, Any] = {"verdict": verdict.to_dict()}
        if any(guarantee.is_timed for guarantee in compilation.guarantees):
            details["schema"] = {name: contract_type_name(t) for name, t in compilation.schema.items()}
        found = dict(zip(rules, own, strict=True))
        unmet = list(verdict.guarantees.values()).count(False)
        violations = overall.dropped + _rows_breaking_any(found, reader) + unmet
        shown = _diagnostics(found, reader, sample_rows, declared.sensitive)
        return Finding(
            passed=not violations,
            blocks=not verdict.valid,
            counts={"violation_count": violations},
            examined=overall.examined,
            messages=tuple(explain(compilation, verdict)),
            diagnostics=tuple(shown),
            details=details,
        )

    return Audit([*rules, *conformed.rules, total], judge)


def masked(verdict: Verdict, compilation: Compilation, sensitive: Sensitivity) -> Verdict:
    hidden = {key: MASK for key in _hidden(compilation, sensitive) if verdict.stats.get(key) is not None}
    return replace(verdict, stats=verdict.stats | hidden)


def explain(compilation: Compilation, verdict: Verdict) -> Iterator[str]:
    """A sentence for each rule that is broken."""
    for rule in compilation.asserts:
        if failures := verdict.failures[rule.id]:
            yield _sentence(rule, f"fails on {failures:,} row(s)")
    for guarantee in compilation.guarantees:
        if verdict.guarantees.get(guarantee.clause.id) is False:
            yield _sentence(guarantee.clause, f"does not hold{_figures(guarantee.reads, verdict.stats)}")


def lapsed_guarantees(
    declared: Validation,
    result: Result,
    written_at: datetime | None,
    moment: datetime,
    timezone: str,
) -> Iterator[tuple[Clause, str, bool]]:
    """The guarantees that held in this result and are not known to now: each with why, and if it is false."""
    verdict = result.details["verdict"]
    schema = {name: _stored_type(text) for name, text in result.details["schema"].items()}
    known = {name: dtype for name, dtype in schema.items() if dtype}
    compilation = compile_document(_contract(declared), known, Problems(), is_whole=False)
    hidden = _hidden(compilation, declared.sensitive)
    values = stored_values(compilation, {k: v for k, v in verdict["stats"].items() if k not in hidden})
    for guarantee in compilation.guarantees:
        rule = guarantee.clause
        if not (guarantee.is_timed and verdict["guarantees"].get(rule.id)):
            continue
        try:
            alone = replace(compilation, guarantees=(guarantee,))
            holds = judge_guarantees(alone, values, PolarsEngine(timezone), moment, written_at).get(rule.id)
        except LdqError:
            holds = None
        if holds is None:
            yield rule, _sentence(rule, "cannot be judged from stored statistics; run `ldq test`"), False
        elif not holds:
            yield rule, _sentence(rule, f"no longer holds{_figures(guarantee.reads, verdict['stats'])}"), True


def _hidden(compilation: Compilation, sensitive: Sensitivity) -> list[str]:
    return [key for key, found in compilation.statistics.items() if found.reveals(sensitive)]


def _contract(declared: Validation) -> Contract:
    assert isinstance(declared, ContractDeclaration)
    return declared.contract


def _stored_type(text: str) -> pl.DataType | None:
    try:
        return parse_contract_type(text)
    except LdqError:
        return None


def _sentence(rule: Clause, found: str) -> str:
    return f"{rule.id} ({rule.on_fail}) {found}." + (f" {rule.message}" if rule.message else "")


def _figures(keys: set[str], stats: dict[str, Any]) -> str:
    shown = [
        f"{key} is {'NULL' if stats[key] is None else stats[key]}" for key in sorted(keys & stats.keys())
    ]
    return f": {', '.join(shown)}" if shown else ""


def _still_broken(found: Mapping[Rule, Tally]) -> dict[Rule, int]:
    """The rules that rows of the table itself break, and how many do."""
    return {rule: t.violations - t.dropped for rule, t in found.items() if t.violations > t.dropped}


def _rows_breaking_any(found: Mapping[Rule, Tally], reader: Reader) -> int:
    broken = _still_broken(found)
    if len(broken) < 2:
        return sum(broken.values())
    holds = build.all_of(rule.holds.copy() for rule in broken)
    (together,) = tally([replace(next(iter(broken)), holds=holds)], reader, 0)
    return together.violations


def _diagnostics(
    found: Mapping[Rule, Tally], reader: Reader, limit: int, sensitive: Sensitivity
) -> list[Row]:
    """One more scan, however many rules are broken. Where a `deny` rule is, the rows shown break one."""
    broken = list(_still_broken(found))
    rows: list[Row] = []
    schema = reader.schema(next(iter(found)).rows)
    heading = f"{build.unused_prefix(schema)}rules" if "rules" in map(str.lower, schema) else "rules"
    if broken and limit:
        worst = [rule for rule in broken if rule.policy is Policy.FAIL] or broken
        where = build.any_of(map(violation, worst))
        first = build.select(
            [exp.Star()], worst[0].rows, where=where, order_by=sort_keys(schema), limit=limit
        )
        names = [build.when(violation(rule), build.literal(rule.name)) for rule in broken]
        label = build.named(build.call("concat_ws", build.literal(", "), *names), heading)
        labelled = reader.collect(build.select([label, exp.Star()], first, order_by=sort_keys(schema)))
        rows += [sensitive.masked(row) | {heading: row[heading]} for row in as_rows(labelled)]
    dropped = [[{heading: r.name, **row} for row in t.sample] for r, t in found.items() if t.dropped]
    return [*rows, *(row for turn in zip_longest(*dropped) for row in turn if row)][:limit]
