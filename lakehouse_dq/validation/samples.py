"""The rows that break a rule, to show."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, chain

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
    broken = {rule: found[flag.alias].arg_true() for rule, flag in zip(rules, flags, strict=True)}
    shown = {rule: places.head(limit).to_list() for rule, places in broken.items() if rule.sampled}
    places = sorted(set(chain.from_iterable(shown.values())))
    rows = dict(zip(places, as_rows(found[places, : len(schema)]), strict=True)) if places else {}
    return {
        rule: Tally(
            examined=found.height,
            violations=len(broken[rule]),
            sample=tuple(rows[place] for place in shown.get(rule, ())),
        )
        for rule in rules
    }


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

    def bound(alike: Sequence[Rule], count: int) -> exp.Expr:
        """True of the rows as far as the `count`th that breaks any of them."""
        columns, order = ([key.copy() for key in keys] for _ in range(2))
        broken = build.any_of(map(violation, alike))
        first = build.select(columns, alike[0].rows, where=broken, order_by=order, limit=count)
        return up_to(reader.collect(first).row(-1, named=True))

    def under_one_bound(some: Sequence[Rule]) -> list[Rule]:
        enough = min(3 * limit * sum(failed.values()) // min(failed.values()), MOST_SHARED_ROWS // 2)
        early = reader.define(build.select([exp.Star()], some[0].rows, where=bound(some, enough)))
        return [replace(rule, rows=early) for rule in some]

    def under_own_bounds(some: Sequence[Rule]) -> list[Rule]:
        wheres = ([bound([rule], limit), *([rule.where.copy()] if rule.where else ())] for rule in some)
        return [replace(rule, where=build.all_of(where)) for rule, where in zip(some, wheres, strict=True)]

    def take(some: Sequence[Rule], narrowed: Callable[[Sequence[Rule]], list[Rule]]) -> None:
        # A date beyond Python's years has no literal, and a query may give other rows the second time.
        with suppress(Exception):
            for rule, found in zip(some, fetched(narrowed(some), reader, limit).values(), strict=False):
                if found.violations >= min(failed[rule], limit):
                    samples[rule] = found.sample

    # Violations are mostly spread alike, so that one bound serves all but the rarest rules.
    take(rules, under_one_bound)
    left, step = [rule for rule in rules if rule not in samples], max(MOST_SHARED_ROWS // (2 * limit), 1)
    for start in range(0, len(left), step):
        take(left[start : start + step], under_own_bounds)
    return samples


def _sampled_alone(rule: Rule, reader: Reader, limit: int) -> tuple[Row, ...]:
    schema = reader.schema(rule.rows)
    flag, where = f"{build.unused_prefix(schema)}violates", violation(rule)
    source: str | exp.Expr = rule.rows
    if not is_a_filter(rule):
        source, where = build.select([exp.Star(), build.named(where, flag)], rule.rows), build.column(flag)
    query = build.select([exp.Star()], source, where=where, order_by=sort_keys(schema), limit=limit)
    return as_rows(reader.collect(query).drop(flag, strict=False))
