"""Tells when a query asks of a ranking only whether it is 1, which needs no sorting."""

from sqlglot import exp

from lakehouse_dq.sql.naming import bare, conjuncts
from lakehouse_dq.sql.references import table_key


def is_only_first_wanted(window: exp.Window) -> bool:
    """Whether any other number would do for the rows after the first."""
    user = window.parent
    if not isinstance(user, exp.Alias):
        return _compared_with_one(user) is window
    query, name = user.parent, user.alias.lower()
    if not isinstance(query, exp.Select) or any(
        map(query.args.get, ("distinct", "order", "limit", "offset"))
    ):
        return False
    qualify = query.args.get("qualify")
    inside = [column for column in query.find_all(exp.Column) if column.name.lower() == name]
    if inside:
        # A name that is also a column's is declined in QUALIFY.
        return len(inside) == 1 and _keeps_first(qualify, name)
    reader = _only_reader(query)
    if reader is None:
        return False
    return _keeps_first(reader.args.get("where"), name, reader.args["from_"].this.alias_or_name.lower())


def _compared_with_one(tree: exp.Expr | None) -> exp.Expr | None:
    if isinstance(tree, exp.EQ) and isinstance(tree.right, exp.Literal) and tree.right.is_int:
        return bare(tree.left) if tree.right.name == "1" else None
    return None


def _keeps_first(clause: exp.Expr | None, name: str, table: str = "") -> bool:
    compared = map(_compared_with_one, conjuncts(clause.this if clause else None))
    return any(
        isinstance(c, exp.Column) and c.name.lower() == name and c.table.lower() in ("", table)
        for c in compared
    )


def _only_reader(query: exp.Select) -> exp.Select | None:
    """The SELECT that has this query, and nothing else, after its FROM."""
    source = query.parent
    if (
        isinstance(source, exp.CTE)
        and not source.alias_column_names
        and source.parent
        and source.parent.parent
    ):
        tables = source.parent.parent.find_all(exp.Table)
        mentions = [table for table in tables if table_key(table) == source.alias.lower()]
        source = mentions[0] if len(mentions) == 1 else None
    if not (isinstance(source, exp.Subquery | exp.Table) and isinstance(source.parent, exp.From)):
        return None
    reader = source.parent.parent
    is_changed = source.alias_column_names or any(map(source.args.get, ("pivots", "joins", "sample")))
    if is_changed or not isinstance(reader, exp.Select) or any(map(reader.args.get, ("joins", "laterals"))):
        return None
    return reader
