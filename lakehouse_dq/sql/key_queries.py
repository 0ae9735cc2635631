"""Recognises a query that looks for repeated keys, or for keys that another table lacks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from lakehouse_dq.sql import build
from lakehouse_dq.sql.naming import bare, conjuncts
from lakehouse_dq.sql.references import table_key
from lakehouse_dq.sql.types import Schema

_Columns = Callable[[str], Schema]
_Pair = tuple[str, str]


@dataclass(frozen=True)
class KeyQuery:
    """It gives the same rows if its table loses any whose key is single; or, with `among`, is found there."""

    query: exp.Select
    key: Sequence[str]
    among: exp.Query | None = None

    @property
    def table(self) -> str:
        return table_key(self.query.args["from_"].this)

    @property
    def needs_rows(self) -> bool:
        """Whether it surely gives nothing for an empty table, as an aggregate of the whole would not."""
        parts = (part for part in self.query.iter_expressions() if not isinstance(part, exp.Where | exp.Join))
        is_whole = self.query.args.get("having") or any(part.find(exp.Func) for part in parts)
        return not (self.among and (is_whole or self.query.args.get("group")))

    @property
    def rows(self) -> exp.Query:
        """The rows among which keys are counted or looked up."""
        where = None if self.among else self.query.args.get("where")
        return build.select(
            [exp.Star()], self.query.args["from_"].this.copy(), where=where and where.this.copy()
        )

    def over(self, rows: str) -> exp.Query:
        query = self.query.copy()
        table = query.args["from_"].this
        table.replace(build.table(rows, table.alias_or_name))
        return query


def key_query(query: exp.Expr, columns: _Columns) -> KeyQuery | None:
    """`columns` gives a table's schema by its key."""
    if not isinstance(query, exp.Select) or not (own := _Source.of(query, columns)):
        return None
    if len(joins := query.args.get("joins") or ()) > 1 or query.args.get("laterals"):
        return None
    for other, pairs in _joined(query, joins[0], own, columns) if joins else _tested(query, own, columns):
        if pairs:
            theirs = [build.named(build.column(name), f"key_{n}") for n, (_, name) in enumerate(pairs)]
            return KeyQuery(query, [name for name, _ in pairs], build.select(theirs, table_key(other.table)))
    key = None if joins else _repeated_key(query, own)
    return KeyQuery(query, key) if key else None


@dataclass(frozen=True)
class _Source:
    table: exp.Table
    spellings: dict[str, str]

    @classmethod
    def of(cls, reader: exp.Expr, columns: _Columns) -> "_Source | None":
        """What a SELECT or a JOIN reads, if that is a whole table."""
        clause = reader if isinstance(reader, exp.Join) else reader.args.get("from_")
        table = clause.this if clause else None
        if not (
            isinstance(table, exp.Table) and table.db and _has_only(table, "this", "db", "catalog", "alias")
        ):
            return None
        if table.alias_column_names:
            return None
        return cls(table, {name.lower(): name for name in columns(table_key(table))})

    def column(self, tree: exp.Expr) -> str | None:
        if not isinstance(tree := bare(tree), exp.Column) or tree.args.get("db"):
            return None
        is_ours = tree.table.lower() in ("", self.table.alias_or_name.lower())
        return self.spellings.get(tree.name.lower()) if is_ours else None


def _tested(query: exp.Select, own: _Source, columns: _Columns) -> Iterator[tuple[_Source, list[_Pair]]]:
    """NOT EXISTS and NOT IN."""
    for term in _terms(query, "where"):
        test = bare(term.this) if isinstance(term, exp.Not) else None
        inner = test.this if isinstance(test, exp.Exists) else test and test.args.get("query")
        inner = inner.this if isinstance(inner, exp.Subquery) else inner
        if not (isinstance(inner, exp.Select) and (other := _Source.of(inner, columns))):
            continue
        if isinstance(test, exp.Exists) and _has_only(inner, "expressions", "from_", "where"):
            if not any(item.find(exp.Func) for item in inner.expressions):
                yield other, _equated(_terms(inner, "where"), own, other)
        elif isinstance(test, exp.In) and _has_only(inner, "expressions", "from_", "distinct"):
            ours, theirs = own.column(test.this), other.column(inner.expressions[0])
            yield other, [(ours, theirs)] if ours and theirs else []


def _joined(
    query: exp.Select, join: exp.Join, own: _Source, columns: _Columns
) -> Iterator[tuple[_Source, list[_Pair]]]:
    """An anti join, or a left join that keeps only the rows with a NULL for the other side's key."""
    other = _Source.of(join, columns)
    if not (other and join.side in ("", "LEFT") and _has_only(join, "this", "side", "kind", "on")):
        return
    pairs = _equated(conjuncts(join.args.get("on")), own, other)
    absent = {
        other.column(term.this)
        for term in _terms(query, "where")
        if isinstance(term, exp.Is) and isinstance(term.expression, exp.Null) and not term.args.get("negate")
    }
    is_left = join.side == "LEFT" and join.kind in ("", "OUTER")
    if join.kind == "ANTI" or (is_left and any(theirs in absent for _, theirs in pairs)):
        yield other, pairs


def _equated(terms: Sequence[exp.Expr], own: _Source, other: _Source) -> list[_Pair]:
    """Empty unless each term equates a column of each. A bare name that both have is the other's."""
    pairs = []
    for term in terms:
        sides = ((term.left, term.right), (term.right, term.left)) if isinstance(term, exp.EQ) else ()
        for near, far in sides:
            if not other.column(near) and (ours := own.column(near)) and (theirs := other.column(far)):
                pairs.append((ours, theirs))
    return pairs if len(pairs) == len(terms) else []


def _repeated_key(query: exp.Select, own: _Source) -> list[str] | None:
    """GROUP BY columns, HAVING a count above 1."""
    group, key = query.args.get("group"), []
    if not (group and _has_only(group, "expressions") and any(map(_needs_two_rows, _terms(query, "having")))):
        return None
    if any(item.is_star for item in query.expressions):
        return None
    for tree in group.expressions:
        selected = query.expressions[tree.to_py() - 1].unalias() if tree.is_int else tree
        if not (name := own.column(selected)):
            return None
        key.append(name)
    return list(dict.fromkeys(key))


def _needs_two_rows(term: exp.Expr) -> bool:
    if not (isinstance(term, exp.GT | exp.GTE) and isinstance(term.right, exp.Literal) and term.right.is_int):
        return False
    is_count = isinstance(counted := bare(term.left), exp.Anonymous) and counted.name.lower() == "count"
    return is_count and int(term.right.name) + isinstance(term, exp.GT) >= 2


def _terms(query: exp.Expr, clause: str) -> list[exp.Expr]:
    return conjuncts(node.this) if (node := query.args.get(clause)) else []


def _has_only(node: exp.Expr, *parts: str) -> bool:
    return all(name in parts for name, part in node.args.items() if part)
