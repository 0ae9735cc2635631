"""The rows that break a rule, to show."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

import polars as pl
from sqlglot import exp

from lakehouse_dq.engines.reader import Reader
from lakehouse_dq.model.cells import json_value
from lakehouse_dq.model.results import Row
from lakehouse_dq.model.rules import Rule, Tally
from lakehouse_dq.sql import build, types

MOST_SHARED_ROWS = 5_000


def violation(rule: Rule) -> exp.Expr:
    """True for a violation, false for a sound row, and NULL for a row that is not examined."""
    broken = build.binary(exp.NullSafeNEQ, rule.holds.copy(), exp.true())
    return build.when(rule.where.copy(), broken) if rule.where else broken


def take_samples(failed: Mapping[Rule, int], reader: Reader, limit: int) -> dict[Rule, tuple[Row, ...]]:
    """From each rule's count of violations, on one set of rows. Those that few rows break share a scan."""
    rarest = sorted(filter(is_a_filter, failed), key=failed.__getitem__)
    running = accumulate(failed[rule] for rule in rarest)
    shared = [rule for rule, total in zip(rarest, running, strict=True) if total <= MOST_SHARED_ROWS]
    fetched = violations(shared, reader) if len(shared) > 1 else {}
    samples = {rule: as_rows(rows.head(limit)) for rule, rows in fetched.items()}
    return samples | {rule: _sampled_alone(rule, reader, limit) for rule in failed if rule not in samples}


def sort_keys(schema: types.Schema) -> list[exp.Expr]:
    """Samples are taken in the order of their values, so that every run and engine shows the same rows."""
    return [
        build.column(name) for name, dtype in schema.items() if not (dtype.is_nested() or dtype == pl.Object)
    ]


def as_rows(frame: pl.DataFrame) -> tuple[Row, ...]:
    """Python's dates end at the years 1 and 9999, so a column that goes past them is shown as text."""
    beyond = [
        column.cast(pl.String)
        for column in frame
        if types.is_datetime(column.dtype) and not column.dt.year().is_between(1, 9999).all()
    ]
    return tuple(map(json_value, (frame.with_columns(beyond) if beyond else frame).iter_rows(named=True)))


def is_a_filter(rule: Rule) -> bool:
    """WHERE lets a scan skip the other columns of sound rows, but takes no window, and not every subquery."""
    parts = (rule.where,) if rule.lookup else (rule.holds, rule.where)
    return not any(part.find(exp.Window, exp.Query) for part in parts if part)


def violations(rules: Sequence[Rule], reader: Reader) -> dict[Rule, pl.DataFrame]:
    """All the rows that break each rule, in order, from one scan; or nothing, if they are too many."""
    schema = reader.schema(rules[0].rows)
    prefix = build.unused_prefix(schema)
    flags = [build.named(violation(rule), f"{prefix}violates_{n}") for n, rule in enumerate(rules)]
    where = build.any_of(map(violation, rules))
    query = build.select([exp.Star(), *flags], rules[0].rows, where=where, limit=MOST_SHARED_ROWS + 1)
    if (found := reader.collect(query)).height > MOST_SHARED_ROWS:
        return {}
    if order := [pl.nth(list(schema).index(key.name)) for key in sort_keys(schema)]:
        found = found.sort(order)
    rows = found[:, : len(schema)]
    return {rule: rows.filter(found[flag.alias]) for rule, flag in zip(rules, flags, strict=True)}


def tally_of(rule: Rule, broken: pl.DataFrame, examined: int, limit: int) -> Tally:
    sample = as_rows(broken.head(limit)) if rule.sampled else ()
    return Tally(examined=examined, violations=broken.height, sample=sample)


def _sampled_alone(rule: Rule, reader: Reader, limit: int) -> tuple[Row, ...]:
    schema = reader.schema(rule.rows)
    flag, where = f"{build.unused_prefix(schema)}violates", violation(rule)
    source: str | exp.Expr = rule.rows
    if not is_a_filter(rule):
        source, where = build.select([exp.Star(), build.named(where, flag)], rule.rows), build.column(flag)
    query = build.select([exp.Star()], source, where=where, order_by=sort_keys(schema), limit=limit)
    return as_rows(reader.collect(query).drop(flag, strict=False))
