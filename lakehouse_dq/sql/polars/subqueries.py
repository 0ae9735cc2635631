"""EXISTS, IN and scalar subqueries, as joins."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl
from sqlglot import exp

from lakehouse_dq.model.errors import EvaluationError, UnsupportedOnPolars
from lakehouse_dq.sql.naming import bare
from lakehouse_dq.sql.polars.conditions import Term
from lakehouse_dq.sql.polars.correlation import Link, linked
from lakehouse_dq.sql.polars.guards import Declined
from lakehouse_dq.sql.polars.keys import Key, join_on, paired
from lakehouse_dq.sql.polars.predicates import in_list
from lakehouse_dq.sql.polars.registry import construct
from lakehouse_dq.sql.polars.scope import Scope, located, only_clauses
from lakehouse_dq.sql.polars.values import Relation, Value
from lakehouse_dq.sql.types import BOOLEAN

_TOO_MANY_ROWS = (
    "[SCALAR_SUBQUERY_TOO_MANY_ROWS] A subquery used as a value gave more than one row. "
    "Aggregate it, or use IN."
)
_UNKNOWN_MEMBERSHIP = Declined("IN with a subquery and NULLs, inside a larger expression,")


def filter_rows(scope: Scope, terms: Sequence[Term]) -> None:
    """Keep the rows that meet all terms. EXISTS and IN on their own are semi or anti joins."""
    for term in sorted(terms, key=lambda term: term.has_subquery) if len(terms) > 1 else terms:
        is_negated = isinstance(term.node, exp.Not)
        test = bare(term.node.this) if is_negated else term.node
        if isinstance(test, exp.Exists) or _subquery_of(test):
            with scope.using(names=term.names), located(test):
                inner, keys, compared = _opened(scope, test)
                if is_not_in := is_negated and bool(compared):
                    inner.frame = scope.context.copies.shared(inner.frame)
                scope.frame = join_on(scope, inner, [*keys, *compared], "anti" if is_negated else "semi")
                if is_not_in:
                    scope.keep(~_is_unknown(scope, inner, keys, compared))
        else:
            scope.keep(term.truth(scope))


def _subquery_of(node: exp.Expr) -> exp.Expr | None:
    query = node.args.get("query") if isinstance(node, exp.In) else None
    # In doubled brackets it is a list of one scalar subquery.
    return None if query and isinstance(query.this, exp.Subquery) and query.is_wrapper else query


def _clause_of(node: exp.Expr) -> exp.Expr | None:
    return node.find_ancestor(exp.Join, exp.Order, exp.Having, exp.Qualify, exp.Window, exp.Select)


def _tested(scope: Scope, test: exp.Expr, query: exp.Expr) -> Link:
    link = linked(scope, query)
    if link.keys and isinstance(_clause_of(test), exp.Join | exp.Order):
        raise UnsupportedOnPolars("A correlated EXISTS or IN, in ON or ORDER BY,")
    return link


def _opened(scope: Scope, node: exp.Expr) -> tuple[Scope, Sequence[Key], list[Key]]:
    """The rows of EXISTS or IN, the keys that tie them to the outer rows, and the values that IN compares."""
    if isinstance(node, exp.Exists):
        link = _tested(scope, node, node.this)
        return Scope(link.relation, scope.context), link.keys, []
    only_clauses(node, "this", "query")
    trees = node.this.expressions if isinstance(node.this, exp.Tuple) else [node.this]
    values = [scope.value(tree) for tree in trees]
    link = _tested(scope, node, _subquery_of(node) or node)
    inner, columns = Scope(link.relation, scope.context), link.relation.columns
    if any(isinstance(value.type, pl.Struct) for value in values):
        raise UnsupportedOnPolars("A struct before IN and a subquery")
    if len(values) != len(columns):
        found = f"IN compares {len(values)} value{'s' * (len(values) > 1)} with {len(columns)} in each row."
        raise EvaluationError(found, "Select as many columns in its subquery.")
    pairs = list(zip(values, columns, strict=True))
    return inner, link.keys, [paired(scope, value, inner, column.value) for value, column in pairs]


def _beside(scope: Scope, rows: pl.LazyFrame, keys: Sequence[Key], *summaries: pl.Expr) -> list[pl.Expr]:
    """Aggregates of each outer row's inner rows. They are NULL where keys match none."""
    named = {scope.context.new_id(): summary for summary in summaries}
    own = [replace(key, far=scope.context.new_id()) for key in keys]
    by = [pl.col(old.far).alias(new.far) for old, new in zip(keys, own, strict=True)]
    summary = Relation(rows.group_by(by).agg(**named) if keys else rows.select(**named), ())
    scope.frame = join_on(
        scope, Scope(summary, scope.context), own, "left" if keys else "inner", in_order=True
    )
    return [pl.col(name) for name in named]


def _any_row(scope: Scope, rows: pl.LazyFrame, keys: Sequence[Key]) -> pl.Expr:
    return _beside(scope, rows if keys else rows.head(1), keys, pl.len())[0].fill_null(0) > 0


@construct(exp.Exists)
def _exists(scope: Scope, node: exp.Exists) -> Value:
    inner, keys, _ = _opened(scope, node)
    return Value(_any_row(scope, inner.frame, keys), BOOLEAN)


@construct(exp.In)
def _in(scope: Scope, node: exp.In) -> Value:
    if not _subquery_of(node):
        if node.args.get("query"):
            raise UnsupportedOnPolars("IN with a subquery in doubled brackets")
        return in_list(scope, node)
    inner, keys, compared = _opened(scope, node)
    parent = _outside_brackets(node)
    is_negated = isinstance(parent, exp.Not)
    is_plain = _is_plainly_used(parent if is_negated else node)
    if is_plain and not is_negated:
        return Value(_any_row(scope, inner.frame, [*keys, *compared]), BOOLEAN)
    inner.frame = scope.context.copies.shared(inner.frame)
    found = _any_row(scope, inner.frame, [*keys, *compared])
    is_unknown = _is_unknown(scope, inner, keys, compared)
    if is_plain:
        return Value(found | is_unknown, BOOLEAN)
    return Value(scope.fail(found, ~found & is_unknown, _UNKNOWN_MEMBERSHIP), BOOLEAN)


def _is_unknown(scope: Scope, inner: Scope, keys: Sequence[Key], compared: Sequence[Key]) -> pl.Expr:
    """Whether a NULL leaves it open that a row with no match is IN the inner rows."""
    if len(compared) > 1:
        return _matches_but_for_nulls(scope, inner, keys, compared)
    ours, theirs = pl.col(compared[0].near), pl.col(compared[0].far)
    rows, nulls = _beside(scope, inner.frame, keys, pl.len(), theirs.null_count())
    return (pl.when(ours.is_null()).then(rows).otherwise(nulls) > 0).fill_null(False)


def _outside_brackets(node: exp.Expr) -> exp.Expr | None:
    parent = node.parent
    while isinstance(parent, exp.Paren):
        parent = parent.parent
    return parent


def _is_plainly_used(test: exp.Expr | None) -> bool:
    """Whether Spark is sure to give FALSE for an IN or NOT IN that should be NULL, as it does for subqueries.

    Anywhere else, the answer depends on whether its optimiser has first turned the one into the other.
    """
    while test and isinstance(test.parent, exp.Paren | exp.And | exp.Or):
        test = test.parent
    parent = test and test.parent
    if isinstance(parent, exp.If):
        return test is parent.this and not (parent.parent and parent.parent.this)
    if isinstance(parent, exp.Anonymous):
        return parent.name.lower() in ("if", "count_if") and test is parent.expressions[0]
    query = parent.parent if isinstance(parent, exp.Alias) else parent
    is_result = isinstance(query, exp.Select) and query.parent is None
    return is_result or isinstance(parent, exp.Where | exp.Having | exp.Qualify | exp.Join)


def _matches_but_for_nulls(
    scope: Scope, inner: Scope, keys: Sequence[Key], compared: Sequence[Key]
) -> pl.Expr:
    """Whether some inner row equals the outer one in each place where neither is NULL, and one is."""
    context = scope.context
    deciding = list(dict.fromkeys(key.near for key in (*keys, *compared)))
    scope.frame = context.copies.shared(scope.frame)
    ours = scope.frame.select(deciding).unique()
    theirs = inner.frame.select(dict.fromkeys(key.far for key in (*keys, *compared)).keys()).unique()
    our_null = pl.any_horizontal(pl.col(key.near).is_null() for key in compared)
    their_null = pl.any_horizontal(pl.col(key.far).is_null() for key in compared)
    agree = [(pl.col(key.near) == pl.col(key.far)).fill_null(True) for key in compared]
    pairs = [
        join_on(Scope(Relation(near, ()), context), Scope(Relation(far, ()), context), keys, "inner")
        for near, far in (
            (ours.filter(our_null), theirs),
            (ours.filter(~our_null), theirs.filter(their_null)),
        )
    ]
    doubtful = pl.concat(frame.filter(agree).select(deciding) for frame in pairs)
    return _any_row(scope, doubtful, [Key(name, name, null_safe=True) for name in deciding])


@construct(exp.Subquery)
def _scalar(scope: Scope, node: exp.Subquery) -> Value:
    link = linked(scope, node, is_scalar=True)
    if len(link.relation.columns) != 1:
        found = f"A subquery used as a value gives {len(link.relation.columns)} columns."
        raise EvaluationError(found, "Select one, or put them in a struct().")
    clause = _clause_of(node)
    is_sort_key = isinstance(clause, exp.Order) and isinstance(clause.parent, exp.Query)
    is_beside_groups = scope.grouped is not None and isinstance(clause, exp.Select)
    if link.keys and (is_sort_key or is_beside_groups or isinstance(clause, exp.Join)):
        found = "A correlated subquery cannot be a value in ON, in ORDER BY, or beside GROUP BY."
        raise EvaluationError(found, "Select it in a CTE first, or write a join.")
    value, rows = link.relation.columns[0].value, link.relation.frame
    if link.has_one_row and link.keys:
        scope.frame = join_on(scope, Scope(link.relation, scope.context), link.keys, "left", in_order=True)
        return value
    first, count = _beside(scope, rows, link.keys, value.expr.first(), pl.len())
    return Value(first if link.has_one_row else scope.fail(first, count > 1, _TOO_MANY_ROWS), value.type)
