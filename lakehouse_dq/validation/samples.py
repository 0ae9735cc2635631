"""The rows that break a rule, to show."""

from collections.abc import Sequence
from contextlib import suppress

import polars as pl
from sqlglot import exp

from lakehouse_dq.engines.reader import Reader
from lakehouse_dq.model.cells import json_value
from lakehouse_dq.model.errors import EvaluationError
from lakehouse_dq.model.results import Row
from lakehouse_dq.model.rules import Rule, Tally
from lakehouse_dq.sql import build, types
from lakehouse_dq.validation.row_order import sort_keys


def violation(rule: Rule) -> exp.Expr:
    """True for a violation, false for a sound row, and NULL for a row that is not examined."""
    broken = build.binary(exp.NullSafeNEQ, rule.holds.copy(), exp.true())
    return build.when(rule.where.copy(), broken) if rule.where else broken


def take_samples(failed: Sequence[Rule], reader: Reader, limit: int) -> dict[Rule, tuple[Row, ...]]:
    """Of rules on one set of rows, which share a scan where they can."""
    samples = {}
    if len(shared := list(filter(is_a_filter, failed))) > 1:
        # An older Spark lacks what this takes.
        with suppress(EvaluationError):
            samples = {rule: found.sample for rule, found in fetched(shared, reader, limit).items()}
    return samples | {rule: _sampled_alone(rule, reader, limit) for rule in failed if rule not in samples}


def as_rows(frame: pl.DataFrame) -> tuple[Row, ...]:
    beyond = [
        _as_text(column, fits)
        for column in frame
        if types.is_datetime(column.dtype) and not (fits := column.dt.year().is_between(1, 9999)).all()
    ]
    frame = frame.with_columns(beyond) if beyond else frame
    converted = [
        name for name, dtype in frame.schema.items() if not (dtype.is_integer() or dtype == pl.String)
    ]
    return tuple(row | {name: json_value(row[name]) for name in converted} for row in frame.to_dicts())


def _as_text(moments: pl.Series, fits: pl.Series) -> pl.Series:
    """Python's dates end at the years 1 and 9999, so Polars spells those that lie beyond."""
    usual = map(json_value, pl.select(pl.when(fits).then(moments)).to_series())
    return pl.Series(moments.name, usual, pl.String).fill_null(moments.cast(pl.String))


def is_a_filter(rule: Rule) -> bool:
    """WHERE lets a scan skip the other columns of sound rows, but takes no window, and not every subquery."""
    parts = (rule.where,) if rule.lookup else (rule.holds, rule.where)
    return not any(part.find(exp.Window, exp.Query) for part in parts if part)


def fetched(rules: Sequence[Rule], reader: Reader, limit: int) -> dict[Rule, Tally]:
    """Tallies of just the rows that break any of the rules, from one scan."""
    prefix = build.unused_prefix(reader.schema(rules[0].rows))
    flags = {rule: f"{prefix}violates_{n}" for n, rule in enumerate(rules)}
    named = [build.named(violation(rule), flag) for rule, flag in flags.items()]
    broken = build.select([exp.Star(), *named], rules[0].rows, where=build.any_of(map(violation, rules)))
    sampled = [flag for rule, flag in flags.items() if rule.sampled and limit]
    found = reader.engine.flagged(reader.query(broken), list(flags.values()), sampled, limit)
    rows = as_rows(found.rows)
    samples = {flag: tuple(rows[place] for place in places) for flag, places in found.places.items()}
    return {
        rule: Tally(examined=found.total, violations=found.counts[flag], sample=samples.get(flag, ()))
        for rule, flag in flags.items()
    }


def _sampled_alone(rule: Rule, reader: Reader, limit: int) -> tuple[Row, ...]:
    schema = reader.schema(rule.rows)
    flag, where = f"{build.unused_prefix(schema)}violates", violation(rule)
    source: str | exp.Expr = rule.rows
    if not is_a_filter(rule):
        source, where = build.select([exp.Star(), build.named(where, flag)], rule.rows), build.column(flag)
    query = build.select([exp.Star()], source, where=where, order_by=sort_keys(schema), limit=limit)
    return as_rows(reader.collect(query).drop(flag, strict=False))
