"""WHERE, ON and HAVING as lists of terms, each of which can be applied wherever its columns are."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce

import polars as pl
from sqlglot import exp

from lakehouse_dq.model.errors import EvaluationError
from lakehouse_dq.sql import types
from lakehouse_dq.sql.naming import conjuncts, operands
from lakehouse_dq.sql.polars.names import Identities, Names, mentions, own_nodes
from lakehouse_dq.sql.polars.scope import Scope, located
from lakehouse_dq.sql.polars.values import Value


@dataclass(frozen=True, eq=False)
class Term:
    """An expression, and the names that it could see where it was written."""

    node: exp.Expr
    names: Names

    @cached_property
    def reads(self) -> frozenset[str]:
        """The ids of its columns."""
        ids = set()
        for mention in mentions(self.node):
            with located(mention):
                if found := self.names.find(mention):
                    ids.add(found[0].id)
        return frozenset(ids)

    @cached_property
    def has_subquery(self) -> bool:
        return any(isinstance(node, exp.Query) for node in own_nodes(self.node))

    @cached_property
    def sides(self) -> tuple["Term", "Term"] | None:
        """The operands, if it is an equality that a hash join could apply."""
        if isinstance(self.node, exp.EQ | exp.NullSafeEQ) and not self.has_subquery:
            return Term(self.node.left, self.names), Term(self.node.right, self.names)
        return None

    def value(self, scope: Scope) -> Value:
        with scope.using(names=self.names):
            return scope.value(self.node)

    def truth(self, scope: Scope) -> pl.Expr:
        value = self.value(scope)
        if value.type != types.BOOLEAN:
            with located(self.node):
                found = f"A condition is {types.type_name(value.type)}, not BOOLEAN."
                raise EvaluationError(found, "Compare it with something.")
        return value.expr


def terms_of(node: exp.Expr | None, names: Names) -> list[Term]:
    return [Term(term, names) for term in conjuncts(node)]


def with_implied_keys(terms: Iterable[Term]) -> list[Term]:
    """Adds each equality that all branches of an OR share, since it spares a cross join."""
    result = []
    for term in terms:
        if isinstance(term.node, exp.Or) and not term.has_subquery:
            identities = Identities()
            with located(term.node):
                branches = [
                    {identities.of(n, term.names): n for n in conjuncts(branch) if isinstance(n, exp.EQ)}
                    for branch in operands(term.node, exp.Or)
                ]
            shared = reduce(lambda ours, theirs: {k: ours[k] for k in ours if k in theirs}, branches)
            result += [Term(node, term.names) for node in shared.values()]
        result.append(term)
    return result
