"""Samples are taken in the order of their values, so that every run and engine shows the same rows."""

from collections.abc import Mapping
from itertools import takewhile
from typing import Any

import polars as pl
from sqlglot import exp

from lakehouse_dq.sql import build, types

_LEADING_COLUMNS = 3


def sort_keys(schema: types.Schema) -> list[exp.Expr]:
    return [
        build.column(name) for name, dtype in schema.items() if not (dtype.is_nested() or dtype == pl.Object)
    ]


def leading_keys(schema: types.Schema) -> list[exp.Expr]:
    """The first few sort keys, as far as a literal can stand for each of their values."""
    return list(
        takewhile(lambda key: types.compares_exactly(schema[key.name]), sort_keys(schema)[:_LEADING_COLUMNS])
    )


def up_to(last: Mapping[str, Any]) -> exp.Expr:
    """True of the rows that sort no later than one with these leading values. NULL comes first."""
    condition: exp.Expr = exp.true()
    for name, value in reversed(list(last.items())):
        is_tied = build.binary(exp.NullSafeEQ, build.column(name), build.literal(value))
        ways = [build.all_of([is_tied, condition])]
        if value is not None:
            ways += [
                build.is_null(build.column(name)),
                build.binary(exp.LT, build.column(name), build.literal(value)),
            ]
        condition = build.any_of(ways)
    return condition
