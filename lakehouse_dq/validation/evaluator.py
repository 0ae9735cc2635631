"""Tallies rules. A row is a violation unless its rule is true of it."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from sqlglot import exp

from lakehouse_dq.engines.reader import Reader
from lakehouse_dq.model.rules import Rule, Tally
from lakehouse_dq.model.sensitivity import Sensitivity
from lakehouse_dq.sql import build
from lakehouse_dq.sql.types import Schema
from lakehouse_dq.validation.key_counts import over_keys
from lakehouse_dq.validation.samples import take_samples
from lakehouse_dq.validation.shortcuts import Shortcuts, has_own_scan


def evaluate(rules: Sequence[Rule], reader: Reader, sample_rows: int) -> dict[Rule, Tally | Exception]:
    """One scan for each set of rows. A rule that cannot be evaluated gets its error, and spoils no other."""
    keyed = [rule for rule in rules if has_own_scan(rule, reader)]
    if not 0 < len(keyed) < len(rules):
        return _evaluate(rules, reader, sample_rows)
    # A key check has steps that use one core, so the shared scan runs beside it.
    with ThreadPoolExecutor(1) as aside:
        of_keys = aside.submit(_evaluate, keyed, reader, sample_rows)
        return (
            _evaluate([rule for rule in rules if rule not in keyed], reader, sample_rows) | of_keys.result()
        )


def _evaluate(rules: Sequence[Rule], reader: Reader, sample_rows: int) -> dict[Rule, Tally | Exception]:
    outcomes: dict[Rule, Tally | Exception] = dict(Shortcuts(reader, sample_rows).take(rules))
    by_rows: dict[str | Rule, list[Rule]] = defaultdict(list)
    for rule in rules:
        if rule not in outcomes:
            by_rows[rule if rule.unique else rule.rows].append(rule)
    pending = list(by_rows.values())
    while pending:
        shared = pending.pop()
        try:
            outcomes.update(zip(shared, _tallies(shared, reader, sample_rows), strict=True))
        except Exception as error:
            if len(shared) == 1:
                outcomes[shared[0]] = error
            else:
                pending += [shared[: len(shared) // 2], shared[len(shared) // 2 :]]
    return outcomes


def tally(
    rules: Sequence[Rule], reader: Reader, sample_rows: int, sensitive: Sensitivity | None = None
) -> list[Tally]:
    """For rules that stand or fall together."""
    return tallies_of(rules, evaluate(rules, reader, sample_rows), sensitive)


def tallies_of(
    rules: Sequence[Rule], outcomes: dict[Rule, Tally | Exception], sensitive: Sensitivity | None = None
) -> list[Tally]:
    tallies = []
    for rule in rules:
        if isinstance(outcome := outcomes[rule], Exception):
            raise outcome
        if sensitive and outcome.sample:
            outcome = replace(outcome, sample=tuple(map(sensitive.masked, outcome.sample)))
        tallies.append(outcome)
    return tallies


def summary_query(rules: Sequence[Rule], schema: Schema | None = None) -> exp.Query:
    """One row: the count of rows; then for each rule those examined, those that passed, and its measures."""
    prefix = build.unused_prefix(schema or ())
    flags: list[exp.Expr] = []
    totals = [build.named(build.count_rows(), "row_count")]
    for n, rule in enumerate(rules):
        conditions = {f"passed_{n}": rule.holds.copy()}
        if rule.where:
            passed = build.when(rule.where.copy(), conditions[f"passed_{n}"])
            conditions = {f"examined_{n}": rule.where.copy(), f"passed_{n}": passed}
        for name, condition in conditions.items():
            flags.append(build.named(condition, prefix + name))
            totals.append(build.named(build.call("count_if", build.column(prefix + name)), name))
        totals += [
            build.named(tree.copy(), f"measure_{n}_{m}") for m, tree in enumerate(rule.measures.values())
        ]
    # Beside a column, a rule that aggregates is an error. Alone, it would leave the others one row to count.
    is_one_enough = schema and not any(rule.measures for rule in rules)
    beside = build.column(next(iter(schema or ()))) if is_one_enough else exp.Star()
    return build.select(totals, build.select([beside, *flags], rules[0].rows))


def _tallies(rules: Sequence[Rule], reader: Reader, sample_rows: int) -> list[Tally]:
    rules = [over_keys(rule, reader) for rule in rules]
    totals = iter(reader.collect(summary_query(rules, reader.schema(rules[0].rows))).row(0))
    row_count, tallies = next(totals), {}
    for rule in rules:
        examined = next(totals) if rule.where else row_count
        violations = examined - next(totals)
        measures = {name: next(totals) for name in rule.measures}
        tallies[rule] = Tally(examined=examined, violations=violations, measures=measures)
    failed = [rule for rule, found in tallies.items() if found.violations and rule.sampled]
    samples = take_samples(failed, reader, sample_rows) if failed and sample_rows else {}
    return [
        replace(tallies[rule], sample=samples[rule]) if rule in samples else tallies[rule] for rule in rules
    ]
