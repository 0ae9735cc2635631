"""The select list: stars, aliases and generators."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl
from sqlglot import exp

from lakehouse_dq.model.errors import EvaluationError, UnsupportedOnPolars, spelling_hint
from lakehouse_dq.sql.naming import bare, column_name, is_generator
from lakehouse_dq.sql.polars.generators import generate
from lakehouse_dq.sql.polars.names import Bound, is_star
from lakehouse_dq.sql.polars.scope import Scope, located
from lakehouse_dq.sql.polars.values import Column, Value


@dataclass(frozen=True, eq=False)
class Item:
    name: str
    tree: exp.Expr
    is_alias: bool = False
    generated_names: Sequence[str] = ()


def items_of(query: exp.Select, scope: Scope) -> list[Item]:
    items: list[Item] = []
    for node in query.expressions:
        tree = bare(node.this if isinstance(node, exp.Alias | exp.Aliases) else node)
        if is_star(tree):
            with located(node):
                items += _star(tree, scope)
        elif is_generator(tree):
            names = [a.name for a in node.aliases] if isinstance(node, exp.Aliases) else [node.alias]
            items.append(Item(tree.name, tree, generated_names=list(filter(None, names))))
        else:
            items.append(
                Item(column_name(node), node if isinstance(node, exp.Aliases) else tree, bool(node.alias))
            )
    return items


class Outputs:
    """The items' values, each compiled once. An item can read the aliases before it."""

    def __init__(self, scope: Scope, items: Sequence[Item]) -> None:
        self.scope, self.items = scope, items
        self._columns: dict[int, Sequence[Column]] = {}
        self._places: dict[str, list[tuple[int, int]]] = {}
        """For each alias, its item and which of the item's columns it names."""
        for place, item in enumerate(items):
            for position, name in enumerate([item.name] if item.is_alias else item.generated_names):
                self._places.setdefault(name.lower(), []).append((place, position))

    def columns(self) -> list[Column]:
        # Generators come first, since a window function counts the rows that they make.
        for place, item in enumerate(self.items):
            if is_generator(item.tree):
                self._compiled(place)
        return [column for place in range(len(self.items)) for column in self._compiled(place)]

    def alias(self, name: str, before: int | None = None) -> Value | None:
        places = [pair for pair in self._places.get(name, ()) if before is None or pair[0] < before]
        if len(places) > 1:
            raise EvaluationError(f"The alias '{name}' is ambiguous.", "Give each column a name of its own.")
        return self._compiled(places[0][0])[places[0][1]].value if places else None

    def _compiled(self, place: int) -> Sequence[Column]:
        item, scope = self.items[place], self.scope
        if isinstance(item.tree, Bound) and scope.grouped is None:
            # One of those that `*` stands for, of which there may be hundreds.
            return [Column(item.name, item.tree.args["column"].id, item.tree.args["column"].type)]
        if place not in self._columns:
            with scope.using(aliases=partial(self.alias, before=place), masks=[]):
                if is_generator(item.tree):
                    self._columns[place] = self._generated(item)
                else:
                    value = scope.value(item.tree)
                    self._columns[place] = [Column(item.name, scope.id_of(value), value.type)]
        return self._columns[place]

    def _generated(self, item: Item) -> Sequence[Column]:
        with located(item.tree):
            columns, names = generate(self.scope, item.tree), item.generated_names
            if names and len(names) != len(columns):
                found = f"{item.name}() gives {len(columns)} columns, and AS names {len(names)}."
                raise EvaluationError(found, "Name each one, as in `AS (key, value)`.")
            return (
                [Column(n, c.id, c.type) for n, c in zip(names, columns, strict=True)] if names else columns
            )


def _star(node: exp.Expr, scope: Scope) -> Iterator[Item]:
    if columns := scope.names.expand(node):
        yield from (Item(column.name, Bound.to(column)) for column in columns)
    elif isinstance(node, exp.Column) and not node.this.args.get("except_"):
        yield from _struct_fields([part.name for part in node.parts[:-1]], scope)
    else:
        raise UnsupportedOnPolars("A * that stands for no columns, or for some fields of a struct,")


def _struct_fields(path: Sequence[str], scope: Scope) -> Iterator[Item]:
    name, found = ".".join(path), scope.names.find_parts(path)
    if not found:
        if scope.context.outer:
            raise UnsupportedOnPolars(f"{name}.* in a subquery")
        tables = (column.qualifier[-1] for column in scope.names.columns if column.qualifier)
        raise EvaluationError(f"{name}.* names no table or struct.", spelling_hint(name, tables))

    def tree(*fields: str) -> exp.Expr:
        parts = [exp.Identifier(this=field, quoted=True) for field in (*found[1], *fields)]
        return exp.Dot.build([Bound.to(found[0]), *parts]) if parts else Bound.to(found[0])

    dtype = scope.value(tree()).type
    if not isinstance(dtype, pl.Struct):
        raise EvaluationError(f"{name} is not a struct, so {name}.* has no meaning.", "Leave out the `.*`.")
    yield from (Item(field.name, tree(field.name)) for field in dtype.fields)
