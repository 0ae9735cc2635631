"""The rows that break a rule, to show."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate

import polars as pl
from sqlglot import exp

from lakehouse_dq.engines.reader import Reader
from lakehouse_dq.model.cells import json_value
from lakehouse_dq.model.declarations import EngineName
from lakehouse_dq.model.results import Row
from lakehouse_dq.model.rules import Rule, Tally
from lakehouse_dq.sql import build, types
from lakehouse_dq.validation.row_order import leading_keys, sort_keys, up_to

MOST_SHARED_ROWS = 5_000
FEWEST_COLUMNS_TO_SPARE = 8


def violation(rule: Rule) -> exp.Expr:
    """True for a violation, false for a sound row, and NULL for a row that is not examined."""
    broken = build.binary(exp.NullSafeNEQ, rule.holds.copy(), exp.true())
    return build.when(rule.where.copy(), broken) if rule.where else broken


def take_samples(failed: Mapping[Rule, int], reader: Reader, limit: int) -> dict[Rule, tuple[Row, ...]]:
    """From each rule's count of violations, on one set of rows. Those that few rows break share a scan."""
    rarest = sorted(filter(is_a_filter, failed), key=failed.__getitem__)
    running = accumulate(failed[rule] for rule in rarest)
    shared = [rule for rule, total in zip(rarest, running, strict=True) if total <= MOST_SHARED_ROWS]
    together = fetched(shared, reader, limit) if len(shared) > 1 else {}
    samples = {rule: found.sample for rule, found in together.items()}
    samples |= _sampled_by_leading_keys(
        {rule: failed[rule] for rule in rarest if rule not in samples}, reader, limit
    )
    return samples | {rule: _sampled_alone(rule, reader, limit) for rule in failed if rule not in samples}


def as_rows(frame: pl.DataFrame) -> tuple[Row, ...]:
    """Python's dates end at the years 1 and 9999, so a column that goes past them is shown as text."""
    beyond = [
        column.cast(pl.String)
        for column in frame
        if types.is_datetime(column.dtype) and not column.dt.year().is_between(1, 9999).all()
    ]
    frame = frame.with_columns(beyond) if beyond else frame
    converted = [
        name for name, dtype in frame.schema.items() if not (dtype.is_integer() or dtype == pl.String)
    ]
    return tuple(row | {name: json_value(row[name]) for name in converted} for row in frame.to_dicts())


def is_a_filter(rule: Rule) -> bool:
    """WHERE lets a scan skip the other columns of sound rows, but takes no window, and not every subquery."""
    parts = (rule.where,) if rule.lookup else (rule.holds, rule.where)
    return not any(part.find(exp.Window, exp.Query) for part in parts if part)


def fetched(rules: Sequence[Rule], reader: Reader, limit: int) -> dict[Rule, Tally]:
    """Tallies of just the rows that break any of the rules, from one scan; none, if those are too many."""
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
    tallies = {}
    for rule, flag in zip(rules, flags, strict=True):
        broken = found[flag.alias].arg_true()
        sample = as_rows(rows[broken.head(limit)]) if rule.sampled and len(broken) else ()
        tallies[rule] = Tally(examined=rows.height, violations=len(broken), sample=sample)
    return tallies


def _sampled_by_leading_keys(
    failed: Mapping[Rule, int], reader: Reader, limit: int
) -> dict[Rule, tuple[Row, ...]]:
    """A few columns tell where each rule's sample ends, so that whole rows are read once for many rules."""
    rules, samples = list(failed), {}
    if len(rules) < 2 or len(schema := reader.schema(rules[0].rows)) < FEWEST_COLUMNS_TO_SPARE:
        return {}
    # The bounds are values from the rows, which Spark would keep in its history of queries.
    if reader.engine_name is not EngineName.POLARS or not (keys := leading_keys(schema)):
        return {}

    def narrowed(rule: Rule) -> Rule:
        columns, order = ([key.copy() for key in keys] for _ in range(2))
        first = build.select(columns, rule.rows, where=violation(rule), order_by=order, limit=limit)
        is_early = up_to(reader.collect(first).row(-1, named=True))
        return replace(rule, where=build.all_of([is_early, *([rule.where.copy()] if rule.where else ())]))

    step = max(MOST_SHARED_ROWS // (2 * limit), 1)
    for some in (rules[start : start + step] for start in range(0, len(rules), step)):
        # A date beyond Python's years has no literal, and a query may give other rows the second time.
        with suppress(Exception):
            tallies = fetched(list(map(narrowed, some)), reader, limit).values()
            for rule, found in zip(some, tallies, strict=False):
                if found.violations >= min(failed[rule], limit):
                    samples[rule] = found.sample
    return samples


def _sampled_alone(rule: Rule, reader: Reader, limit: int) -> tuple[Row, ...]:
    schema = reader.schema(rule.rows)
    flag, where = f"{build.unused_prefix(schema)}violates", violation(rule)
    source: str | exp.Expr = rule.rows
    if not is_a_filter(rule):
        source, where = build.select([exp.Star(), build.named(where, flag)], rule.rows), build.column(flag)
    query = build.select([exp.Star()], source, where=where, order_by=sort_keys(schema), limit=limit)
    return as_rows(reader.collect(query).drop(flag, strict=False))
