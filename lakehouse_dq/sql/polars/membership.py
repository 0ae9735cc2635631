"""Keys that are held in memory: which repeat, and a test against them that is quicker than an IN list."""

from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import ClassVar

import polars as pl
from sqlglot import exp

from lakehouse_dq.sql import build, types
from lakehouse_dq.sql.polars.registry import construct
from lakehouse_dq.sql.polars.scope import Scope
from lakehouse_dq.sql.polars.values import Value


class Listed(exp.Expression, exp.Condition):
    arg_types: ClassVar = {"expressions": True, "keys": True}


def listed(key: Sequence[str], keys: pl.DataFrame) -> Listed:
    """Whether these columns have the values of a row of `keys`, whose types are theirs. NULL equals NULL."""
    return Listed(expressions=list(map(build.column, key)), keys=keys)


def is_listed(columns: Sequence[pl.Expr], keys: pl.DataFrame) -> pl.Expr:
    # A scan tests one column against a list quickly, and decodes the others only for rows that are on it.
    tests = [c.is_in(known.implode(), nulls_equal=True) for c, known in zip(columns, keys, strict=True)]
    if len(columns) > 1:
        whole = pl.struct(column.alias(name) for column, name in zip(columns, keys.columns, strict=True))
        tests.append(whole.is_in(keys.to_struct().implode()))
    return reduce(and_, tests)


def repeats(fingerprints: pl.Series) -> pl.Series:
    """Each copy of a value after its first. Sorting finds them sooner than a hash table does."""
    ordered = fingerprints.sort()
    return ordered[1:].filter(ordered[1:] == ordered[:-1])


@construct(Listed)
def _listed(scope: Scope, node: Listed) -> Value:
    return Value(is_listed([scope.value(c).expr for c in node.expressions], node.args["keys"]), types.BOOLEAN)
