"""SELECT: its clauses, in the order that they apply."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl
from sqlglot import exp

from lakehouse_dq.model.errors import EvaluationError, UnsupportedOnPolars
from lakehouse_dq.sql.polars.conditions import Term, terms_of
from lakehouse_dq.sql.polars.correlation import Correlation
from lakehouse_dq.sql.polars.grouping import aggregate_calls, group, grouping_of
from lakehouse_dq.sql.polars.names import Bound, Names, mentions, own_nodes, written
from lakehouse_dq.sql.polars.ordering import limit, order
from lakehouse_dq.sql.polars.outputs import Item, Outputs, items_of
from lakehouse_dq.sql.polars.planning import from_clause
from lakehouse_dq.sql.polars.scope import Context, Scope, located, only_clauses, read
from lakehouse_dq.sql.polars.sets import MODIFIERS, check_no_maps
from lakehouse_dq.sql.polars.subqueries import filter_rows
from lakehouse_dq.sql.polars.values import Column, Relation
from lakehouse_dq.sql.polars.windows import Windows

_CLAUSES = ("expressions", "from_", "joins", "laterals", "where", "group", "having", "windows", "qualify")


def select(query: exp.Select, context: Context, correlation: Correlation | None) -> Relation:
    only_clauses(query, *_CLAUSES, "distinct", "hint", *MODIFIERS)
    plan = from_clause(query, context)
    plan.terms += terms_of(_condition(query, "where"), plan.names)
    scope = correlation.scope(plan, query) if correlation else plan.scope()
    carried = [key.far for key in correlation.keys] if correlation else []
    items = items_of(query, scope)
    _group(scope, query, items, carried, correlation.domain if correlation else None)
    outputs = Outputs(scope, items)
    if condition := _condition(query, "having"):
        with scope.using(aliases=outputs.alias):
            filter_rows(scope, terms_of(condition, _selected_first(scope.names, items)))
    windows = Windows(scope, query, carried)
    with scope.using(windows=windows.value):
        columns = outputs.columns()
        if condition := _condition(query, "qualify"):
            windows.see_aliases = True
            _qualify(scope, condition, outputs)
    if query.args.get("distinct"):
        check_no_maps(columns, "SELECT DISTINCT")
        ids = dict.fromkeys([*(column.id for column in columns), *carried])
        scope.frame, scope.grouped = scope.frame.select(ids.keys()).unique(), None
    if query.args.get("order"):
        scope.names = _sortable(scope, query, items, columns)
        order(scope, query, columns)
    limit(scope, query, carried)
    return _projected(scope, columns, carried)


def _condition(query: exp.Select, clause: str) -> exp.Expr | None:
    return node.this if (node := query.args.get(clause)) else None


def _group(
    scope: Scope, query: exp.Select, items: Sequence[Item], carried: Sequence[str], domain: Relation | None
) -> None:
    trees = [*(item.tree for item in items), *(query.args.get("windows") or ())]
    calls = [call for tree in trees if not isinstance(tree, Bound) for call in aggregate_calls(tree)]
    if not (calls or query.args.get("group") or query.args.get("having")):
        return
    if query.args.get("having") and (ordering := query.args.get("order")):
        selected = set(map(scope.identity, calls))
        if any(scope.identity(call) not in selected for call in aggregate_calls(ordering)):
            raise UnsupportedOnPolars("HAVING with ORDER BY an aggregate that is not selected")
    for clause in ("having",) if query.args.get("distinct") else ("having", "order"):
        calls += aggregate_calls(tree) if (tree := query.args.get(clause)) else ()
    if (condition := query.args.get("qualify")) and any(True for _ in aggregate_calls(condition)):
        raise UnsupportedOnPolars("An aggregate in QUALIFY")
    aliases = {item.name.lower(): item.tree for item in reversed(items) if item.is_alias}
    grouping = grouping_of(query, [item.tree for item in items], aliases, scope.names)
    group(scope, replace(grouping, carried=carried, domain=domain), calls)


def _selected_first(source: Names, items: Sequence[Item]) -> Names:
    """A name that two tables share means the one that is selected."""
    plain = (item.tree for item in items if not _is_new(item))
    found = (source.find(tree) for tree in plain if isinstance(tree, exp.Column))
    return Names([column for column, fields in filter(None, found) if not fields], source)


def _qualify(scope: Scope, condition: exp.Expr, outputs: Outputs) -> None:
    trees = [condition, *(item.tree for item in outputs.items)]
    with located(condition):
        if not any(isinstance(node, exp.Window) for tree in trees for node in own_nodes(tree)):
            raise EvaluationError("QUALIFY has no window function to filter by.", "Use WHERE or HAVING.")
        hiding = {item.name.lower() for item in outputs.items if _is_new(item)}
        for mention in mentions(condition):
            is_plain = scope.grouped is None and isinstance(
                mention.find_ancestor(exp.Window, exp.Qualify), exp.Window
            )
            if written(mention).lower() in hiding and scope.names.find(mention) and not is_plain:
                raise UnsupportedOnPolars(f"{written(mention)} in QUALIFY, as both a column and an alias,")
    with scope.using(aliases=outputs.alias):
        # As one term, since each of its windows sees all the rows.
        scope.keep(Term(condition, scope.names).truth(scope))


def _is_new(item: Item) -> bool:
    """Whether an item is more than a column under its own name."""
    return not (isinstance(item.tree, exp.Column) and item.tree.name.lower() == item.name.lower())


def _sortable(scope: Scope, query: exp.Select, items: Sequence[Item], columns: Sequence[Column]) -> Names:
    """What ORDER BY sees: the output, and behind it the input unless the output is DISTINCT."""
    source = scope.names
    passed = {}
    for item in items:
        found = None if _is_new(item) or not isinstance(item.tree, exp.Column) else source.find(item.tree)
        if found and not found[1] and (value := read(scope, found[0])):
            passed[item.name.lower(), scope.id_of(value)] = replace(found[0], hidden=False)
    # A column that was only passed on stays itself, so that `a + b` still matches GROUP BY a + b.
    visible = [passed.get((column.name.lower(), column.id), column) for column in columns]
    if query.args.get("distinct"):
        return Names([replace(seen, id=own.id) for seen, own in zip(visible, columns, strict=True)])
    new = [column for column in columns if (column.name.lower(), column.id) not in passed]
    if scope.grouped is not None:
        aliases = {item.name.lower() for item in items if item.is_alias}
        for call in aggregate_calls(query.args["order"]):
            _check_reads_input(call, aliases)
        scope.grouped |= {scope.identities.of_column(c): c.value for c in new if read(scope, c) is None}
    return Names(visible, source)


def _check_reads_input(call: exp.Expr, aliases: set[str]) -> None:
    for mention in mentions(call):
        with located(mention):
            if written(mention).lower() in aliases:
                found = f"An aggregate in ORDER BY reads '{written(mention)}', which is an alias there."
                raise EvaluationError(found, "Order by the alias alone.")


def _projected(scope: Scope, columns: Sequence[Column], carried: Sequence[str]) -> Relation:
    """Only the output. A column that is selected twice under one name is still one column."""
    ids: dict[tuple[str, str], str] = {}
    for column in columns:
        ids.setdefault((column.id, column.name.lower()), scope.context.new_id())
    frame = scope.frame.select(*(pl.col(old).alias(new) for (old, _), new in ids.items()), *carried)
    return Relation(frame, tuple(Column(c.name, ids[c.id, c.name.lower()], c.type) for c in columns))
