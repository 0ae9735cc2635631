"""Rows sorted for a window, so that each partition, group of peers and frame is a range of row numbers."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from lakehouse_dq.sql.polars.keys import SortKey, sort
from lakehouse_dq.sql.polars.scope import Scope
from lakehouse_dq.sql.polars.window_order import WindowOrder


class Partitions:
    """Its columns are right for as long as the scope's rows stay as they were sorted here."""

    def __init__(
        self, scope: Scope, by: Sequence[str], order: Sequence[SortKey], within: WindowOrder | None
    ) -> None:
        self.scope, self.by, self.order = scope, by, order
        if within:
            scope.frame = scope.frame.with_row_index(place := scope.context.new_id())
            moved = pl.col(scope.add(within.arranged(pl.col(place))))
            scope.frame = scope.frame.select(pl.all().gather(moved))
        else:
            # Stable, so that ties fall the same way in each run.
            sort(scope, [*map(SortKey, by), *order], is_stable=True)
        name = scope.context.new_id()
        scope.frame = scope.frame.with_row_index(name)
        self.row = self.held(pl.col(name).cast(pl.Int64))
        self._shape = scope.reshaped

    def serves(self, by: Sequence[str], order: Sequence[SortKey]) -> bool:
        return (self.by, self.order, self._shape) == (by, order, self.scope.reshaped)

    def held(self, expr: pl.Expr) -> pl.Expr:
        return pl.col(self.scope.add(expr))

    @cached_property
    def opens_partition(self) -> pl.Expr:
        return self._differs(self.by)

    @cached_property
    def opens_peers(self) -> pl.Expr:
        return self.held(self.opens_partition | self._differs([key.id for key in self.order]))

    @cached_property
    def start(self) -> pl.Expr:
        return self._first_row(self.opens_partition)

    @cached_property
    def end(self) -> pl.Expr:
        return self._last_row(self.opens_partition)

    @cached_property
    def first_peer(self) -> pl.Expr:
        return self._first_row(self.opens_peers)

    @cached_property
    def last_peer(self) -> pl.Expr:
        return self._last_row(self.opens_peers)

    @property
    def size(self) -> pl.Expr:
        return self.end - self.start + 1

    def take(self, values: pl.Expr, row: pl.Expr, low: pl.Expr, high: pl.Expr) -> pl.Expr:
        """The values at other rows, or NULL where that row is not from `low` to `high`."""
        return self.held(values.gather(pl.when(row >= low, row <= high).then(row)))

    def _differs(self, ids: Sequence[str]) -> pl.Expr:
        changes = (pl.col(name).ne_missing(pl.col(name).shift()) for name in ids)
        return self.held(pl.any_horizontal(self.row == 0, *changes))

    def _first_row(self, opens: pl.Expr) -> pl.Expr:
        return self.held(pl.when(opens).then(self.row).forward_fill())

    def _last_row(self, opens: pl.Expr) -> pl.Expr:
        return self.held(pl.when(opens.shift(-1, fill_value=True)).then(self.row).backward_fill())
