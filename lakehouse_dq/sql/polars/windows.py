"""Window functions."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property

import polars as pl
from sqlglot import exp

from lakehouse_dq.model.errors import EvaluationError, UnsupportedOnPolars, spelling_hint
from lakehouse_dq.sql import types
from lakehouse_dq.sql.polars.casts import cast
from lakehouse_dq.sql.polars.first_rows import is_only_first_wanted
from lakehouse_dq.sql.polars.floats import quotient
from lakehouse_dq.sql.polars.frames import Frame, frame_of, is_whole_partition, reduce_over
from lakehouse_dq.sql.polars.keys import SortKey, sort_keys
from lakehouse_dq.sql.polars.names import own_nodes
from lakehouse_dq.sql.polars.partitions import Partitions
from lakehouse_dq.sql.polars.predicates import check_comparable
from lakehouse_dq.sql.polars.reductions import Call, compile_aggregate
from lakehouse_dq.sql.polars.registry import AGGREGATES, construct
from lakehouse_dq.sql.polars.row_numbers import first_place, row_number
from lakehouse_dq.sql.polars.scope import Scope, only_clauses
from lakehouse_dq.sql.polars.values import Value
from lakehouse_dq.sql.polars.window_order import WindowOrder, window_order
from lakehouse_dq.sql.types import DOUBLE, INT


def _dense_rank(rows: Partitions) -> pl.Expr:
    opened = rows.held(rows.opens_peers.cast(pl.Int64).cum_sum())
    return opened - opened.gather(rows.start) + 1


def _share(count: pl.Expr, whole: pl.Expr) -> pl.Expr:
    return quotient(count.cast(DOUBLE), whole.clip(1).cast(DOUBLE))


RANKINGS: dict[str, tuple[Callable[[Partitions], pl.Expr], pl.DataType]] = {
    "row_number": (lambda rows: rows.row - rows.start + 1, INT),
    "rank": (lambda rows: rows.first_peer - rows.start + 1, INT),
    "dense_rank": (_dense_rank, INT),
    "percent_rank": (lambda rows: _share(rows.first_peer - rows.start, rows.size - 1), DOUBLE),
    "cume_dist": (lambda rows: _share(rows.last_peer - rows.start + 1, rows.size), DOUBLE),
}
ARGUMENT_COUNTS = {
    **dict.fromkeys(RANKINGS, range(1)),
    "ntile": range(1, 2),
    "lag": range(1, 4),
    "lead": range(1, 4),
    "nth_value": range(2, 3),
}


class Windows:
    """The windows of one SELECT. Those with the same keys, one after another, share a sort."""

    def __init__(self, scope: Scope, query: exp.Select, carried: Sequence[str]) -> None:
        self.scope, self.query, self.carried = scope, query, carried
        self.named = {window.name.lower(): window for window in query.args.get("windows") or ()}
        self.see_aliases = False
        self._keys: dict[int, Value] = {}
        self._sorted: Partitions | None = None

    def value(self, node: exp.Window) -> Value:
        only_clauses(node, "this", "partition_by", "order", "spec", "alias", "over")
        scope, call, window = self.scope, Call.of(node.this), self._definition(node)
        if call is None or not (call.name in ARGUMENT_COUNTS or call.name in AGGREGATES):
            raise UnsupportedOnPolars(f"{call.name if call else node.this.key}() over a window")
        if call.is_distinct:
            found = "An aggregate over a window cannot be DISTINCT."
            raise EvaluationError(found, "Count with size(collect_set(...) OVER (...)).")
        if (call.order or call.name == "median") and (window.args.get("order") or window.args.get("spec")):
            raise UnsupportedOnPolars(f"{call.name}() over a window with an order or a frame")
        with scope.using(masks=[], aliases=scope.aliases if self.see_aliases else None):
            partition = [self._key(tree) for tree in window.args.get("partition_by") or ()]
            by = list(
                dict.fromkeys([*self.carried, *(scope.id_of(v) for v in partition if v.type != types.VOID)])
            )
            ordered = clause.expressions if (clause := window.args.get("order")) else []
            order = [self._key(key.this) for key in ordered]
            keys = [key for pair in zip(order, ordered, strict=True) for key in sort_keys(scope, *pair)]
            if call.name in AGGREGATES:
                return scope.hold(self._aggregate(node, window, by, order, keys))
            _check(call, window)
            arguments = [scope.share(scope.value(tree)) for tree in call.arguments]
            within = None if self._uses[_keys_as_written(node)] > 1 else window_order(by, keys, order)
            if within and (own := _in_place(scope, node, call, arguments, within)):
                return scope.hold(own)
            rows = self._partitions(by, keys, order)
            if call.name == "nth_value":
                return _nth(frame_of(rows, window.args.get("spec"), order), call, *arguments)
            return scope.hold(_positional(rows, call, arguments))

    @cached_property
    def _uses(self) -> Counter[object]:
        """How many of the selected windows have the same keys."""
        nodes = (node for item in self.query.expressions for node in own_nodes(item))
        return Counter(_keys_as_written(node) for node in nodes if isinstance(node, exp.Window))

    def _definition(self, window: exp.Window) -> exp.Window:
        for _ in range(len(self.named) + 1):
            if not (name := window.text("alias")):
                return window
            if name.lower() not in self.named:
                raise EvaluationError(f"Unknown window '{name}'.", spelling_hint(name, self.named))
            window = self.named[name.lower()]
        raise EvaluationError("Named windows refer to each other.", "Define one of them in full.")

    def _key(self, tree: exp.Expr) -> Value:
        identity = self.scope.identity(tree)
        if identity not in self._keys:
            self._keys[identity] = self.scope.hold(self.scope.value(tree))
            check_comparable(self._keys[identity].type)
        return self._keys[identity]

    def _partitions(self, by: Sequence[str], keys: Sequence[SortKey], order: Sequence[Value]) -> Partitions:
        if not (self._sorted and self._sorted.serves(by, keys)):
            self._sorted = Partitions(self.scope, by, keys, window_order(by, keys, order))
        return self._sorted

    def _aggregate(
        self,
        node: exp.Window,
        window: exp.Window,
        by: Sequence[str],
        order: Sequence[Value],
        keys: Sequence[SortKey],
    ) -> Value:
        scope, aggregate = self.scope, compile_aggregate(self.scope, node.this)
        if is_whole_partition(window):
            if keys:
                self._partitions(by, keys, order)
            results = [part.expr.over(by) if by else part.expr for part in aggregate.parts]
        else:
            frame = frame_of(self._partitions(by, keys, order), window.args.get("spec"), order)
            results = [reduce_over(frame, part) for part in aggregate.parts]
        return aggregate.finish(*(pl.col(scope.add(result)) for result in results))


def _keys_as_written(window: exp.Window) -> tuple[object, ...]:
    return window.text("alias"), window.args.get("order"), *(window.args.get("partition_by") or ())


@construct(exp.Window)
def _window(scope: Scope, node: exp.Window) -> Value:
    scope.require_rows("A window function")
    if scope.windows is None:
        found = "A window function is not allowed here."
        raise EvaluationError(found, "Select it under an alias, and then use that or QUALIFY.")
    return scope.windows(node)


def _check(call: Call, window: exp.Window) -> None:
    if not window.args.get("order"):
        raise EvaluationError(f"{call.name}() has no order to count by.", "Add ORDER BY to its window.")
    takes_nulls = call.name in ("lag", "lead", "nth_value")
    is_plain = not (call.filter or call.order) and (call.ignores_nulls is None or takes_nulls)
    if not is_plain or len(call.arguments) not in ARGUMENT_COUNTS[call.name]:
        raise UnsupportedOnPolars(f"This form of {call.name}()")
    spec = window.args.get("spec")
    frame = " ".join(map(spec.text, ("kind", "start", "start_side", "end"))).upper() if spec else None
    is_usual = frame == "ROWS UNBOUNDED PRECEDING CURRENT ROW" and call.name in (
        "row_number",
        "rank",
        "dense_rank",
    )
    if spec and not is_usual and call.name != "nth_value":
        raise UnsupportedOnPolars(f"{call.name}() over a window with a frame")


def _whole(value: Value, call: Call, least: int | None = None) -> int:
    if value.type != INT or not isinstance(value.constant, int):
        raise UnsupportedOnPolars(f"{call.name}() of a number that is not a constant INT")
    if least is not None and value.constant < least:
        raise EvaluationError(f"{call.name}() is given {value.constant}.", f"Give it {least} or more.")
    return value.constant


def _in_place(
    scope: Scope, node: exp.Window, call: Call, arguments: Sequence[Value], within: WindowOrder
) -> Value | None:
    """The commonest functions, without moving the rows."""
    if call.name in ("row_number", "rank", "dense_rank") and is_only_first_wanted(node):
        return Value(first_place(within, with_ties=call.name != "row_number"), INT)
    if call.name == "row_number":
        return Value(row_number(within), INT)
    if call.name not in ("lag", "lead") or call.ignores_nulls or len(arguments) > 2:
        return None
    value, step = scope.hold(arguments[0]), _whole(arguments[1], call) if arguments[1:] else 1
    is_flat = not value.type.is_nested() and value.type != types.VOID
    shifted = value.expr.shift(step if call.name == "lag" else -step)
    return Value(within.over(shifted), value.type) if is_flat else None


def _positional(rows: Partitions, call: Call, arguments: Sequence[Value]) -> Value:
    if call.name in RANKINGS:
        rule, dtype = RANKINGS[call.name]
        return Value(rule(rows).cast(dtype), dtype)
    if call.name != "ntile":
        return _shifted(rows, call, *arguments)
    buckets = _whole(arguments[0], call, least=1)
    place, size, larger = rows.row - rows.start, rows.size // buckets, rows.size % buckets
    in_larger = place < larger * (size + 1)
    bucket = pl.when(in_larger).then(place // (size + 1)).otherwise((place - larger) // size.clip(1))
    return Value((bucket + 1).cast(INT), INT)


def _shifted(
    rows: Partitions, call: Call, value: Value, offset: Value | None = None, default: Value | None = None
) -> Value:
    step = (_whole(offset, call) if offset else 1) * (-1 if call.name == "lag" else 1)
    values = rows.scope.hold(value).expr
    row = rows.row + step
    if call.ignores_nulls and step:
        row = _present_row(rows, values, rows.row, step)
    is_inside = (row >= rows.start if step < 0 else row <= rows.end).fill_null(False)
    moved = values.gather(pl.when(is_inside).then(row)) if call.ignores_nulls else values.shift(-step)
    result = pl.when(is_inside).then(moved)
    if default is None or default.type == types.VOID:
        return Value(result, value.type)
    if not (types.widens(default.type, value.type) or (default.is_constant and _is_implicit(default, value))):
        raise UnsupportedOnPolars(f"{call.name}() with a default of another type")
    return Value(result.otherwise(cast(rows.scope, default, value.type).expr), value.type)


def _is_implicit(default: Value, value: Value) -> bool:
    """Whether Spark casts a default to the value's type by itself."""
    is_number = default.type.is_numeric() and value.type.is_numeric()
    return is_number or (default.type == types.STRING and not value.type.is_nested())


def _present_row(rows: Partitions, values: pl.Expr, origin: pl.Expr, step: int) -> pl.Expr:
    """The row that lies so many values after `origin`, or before it, not counting NULLs."""
    is_present = values.is_not_null().cast(pl.Int64)
    seen = rows.held(is_present.cum_sum())
    passed = seen if step > 0 else seen - is_present + 1
    before_origin = rows.take(passed, origin, pl.lit(0), rows.end).fill_null(0)
    sought = rows.held(before_origin + step)
    return rows.held(pl.when(sought > 0).then(seen.search_sorted(sought, side="left").cast(pl.Int64)))


def _nth(frame: Frame, call: Call, value: Value, position: Value) -> Value:
    step, values = _whole(position, call, least=1), frame.rows.scope.hold(value).expr
    row = (
        _present_row(frame.rows, values, frame.low - 1, step) if call.ignores_nulls else frame.low + step - 1
    )
    return Value(frame.take(values, row), value.type)
