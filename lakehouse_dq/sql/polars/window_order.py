"""A window's ORDER BY in one direction, as Polars takes it to order each partition by itself."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from lakehouse_dq.sql import types
from lakehouse_dq.sql.polars.keys import SortKey
from lakehouse_dq.sql.polars.values import Value


@dataclass(frozen=True, eq=False)
class WindowOrder:
    """Quicker than sorting all of the rows. NULL is the smallest value."""

    by: Sequence[str]
    keys: Sequence[pl.Expr]
    descending: bool

    def over(self, expr: pl.Expr) -> pl.Expr:
        """An expression over each ordered partition. No row moves."""
        return expr.over(self.by, order_by=self.keys, descending=self.descending, nulls_last=self.descending)

    def arranged(self, expr: pl.Expr) -> pl.Expr:
        """Its values, one partition after another."""
        return expr.over(
            self.by,
            order_by=self.keys,
            descending=self.descending,
            nulls_last=self.descending,
            mapping_strategy="explode",
        )


def window_order(by: Sequence[str], keys: Sequence[SortKey], values: Sequence[Value]) -> WindowOrder | None:
    """None if there is no such order: text cannot be turned round."""
    if not (by and keys) or len(keys) != len(values) or any(value.type.is_nested() for value in values):
        return None
    typed = [(key, value.type) for key, value in zip(keys, values, strict=True)]
    fixed = {key.descending for key, dtype in typed if not _turned(pl.col(key.id), dtype)}
    if len(fixed) > 1:
        return None
    descending, order = fixed.pop() if fixed else keys[0].descending, []
    for key, dtype in typed:
        column = pl.col(key.id)
        if key.nulls_last != descending:
            order.append(column.is_null())
        order += [column] if key.descending == descending else _turned(column, dtype)
    return WindowOrder(by, [key.alias(f"key{place}") for place, key in enumerate(order)], descending)


def _turned(column: pl.Expr, dtype: pl.DataType) -> list[pl.Expr]:
    """Keys that put its values in the opposite order."""
    if dtype.is_float():
        return [column.is_not_nan(), -column]
    if dtype.is_numeric() or dtype.is_temporal() or dtype == types.BOOLEAN:
        return [~column.to_physical()]
    return []
