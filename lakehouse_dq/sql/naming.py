"""The name of a column that has no alias.

It is Spark's own for the usual expressions. The printer spells it out, so the engines agree on the rest too.
"""

from collections.abc import Iterable

from sqlglot import exp
from sqlglot.errors import ErrorLevel

GENERATORS = frozenset(
    {"stack", "json_tuple"}
    | {f"{name}{kind}" for name in ("explode", "posexplode", "inline") for kind in ("", "_outer")}
)
_SYMBOLS: dict[type[exp.Expr], str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.Mod: "%",
    exp.IntDiv: "div",
    exp.BitwiseAnd: "&",
    exp.BitwiseOr: "|",
    exp.BitwiseXor: "^",
    exp.EQ: "=",
    exp.NullSafeEQ: "<=>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.And: "AND",
    exp.Or: "OR",
}
_NEGATED: dict[type[exp.Expr], str] = {exp.NEQ: "=", exp.NullSafeNEQ: "<=>"}
_CALLS: dict[type[exp.Expr], tuple[str, ...]] = {
    exp.DPipe: ("concat", "this", "expression"),
    exp.RegexpLike: ("RLIKE", "this", "expression"),
    exp.Between: ("between", "this", "low", "high"),
    exp.Substring: ("substring", "this", "start", "length"),
    exp.Trim: ("trim", "this", "expression"),
    exp.CurrentDate: ("current_date",),
    exp.CurrentTimestamp: ("current_timestamp",),
    exp.Subquery: ("scalarsubquery",),
    exp.Exists: ("exists",),
}


def is_generator(tree: exp.Expr) -> bool:
    """Whether it is a call that gives rows, such as explode()."""
    return isinstance(tree, exp.Anonymous) and tree.name.lower() in GENERATORS


def needs_name(item: exp.Expr) -> bool:
    """Whether an item of a select list is one column, with no name of its own."""
    if isinstance(item, exp.Alias | exp.Aliases | exp.Column | exp.Star):
        return False
    return not is_generator(bare(item)) and not (isinstance(item, exp.Dot) and item.is_star)


def column_name(item: exp.Expr) -> str:
    item = bare(item)
    if isinstance(item, exp.Alias):
        return item.alias
    if isinstance(item, exp.Cast) and isinstance(bare(item.this), exp.Column):
        item = bare(item.this)
    return _text(item)


def bare(tree: exp.Expr) -> exp.Expr:
    """Without the brackets around it. sqlglot's `unnest` would also open a subquery."""
    while isinstance(tree, exp.Paren):
        tree = tree.this
    return tree


def conjuncts(node: exp.Expr | None) -> list[exp.Expr]:
    """The trees that must all be true, in the order written."""
    return [term for term in operands(node, exp.And) if not (isinstance(term, exp.Boolean) and term.this)]


def operands(node: exp.Expr | None, kind: type[exp.Connector]) -> list[exp.Expr]:
    found, pending = [], [node] if node else []
    while pending:
        tree = bare(pending.pop())
        if isinstance(tree, kind):
            pending += [tree.right, tree.left]
        else:
            found.append(tree)
    return found


def _listed(trees: Iterable[exp.Expr | None]) -> str:
    return ", ".join(_text(tree) for tree in trees if tree is not None)


def _text(node: exp.Expr) -> str:
    kind = type(node)
    if kind in _SYMBOLS:
        return f"({_text(node.this)} {_SYMBOLS[kind]} {_text(node.expression)})"
    if kind in _NEGATED:
        return f"(NOT ({_text(node.this)} {_NEGATED[kind]} {_text(node.expression)}))"
    if kind in _CALLS:
        name, *arguments = _CALLS[kind]
        return f"{name}({_listed(map(node.args.get, arguments))})"
    text = _operand_text(node)
    if text is None:
        text = _predicate_text(node) or _call_text(node)
    return node.sql("spark", comments=False, unsupported_level=ErrorLevel.IGNORE) if text is None else text


def _operand_text(node: exp.Expr) -> str | None:
    match node:
        case exp.Column() | exp.Identifier() | exp.Literal():
            return node.name
        case exp.Paren() | exp.IgnoreNulls() | exp.RespectNulls() | exp.Alias():
            return _text(node.this)
        case exp.Boolean():
            return str(node.this).lower()
        case exp.Neg():
            return f"-{node.this.name}" if isinstance(node.this, exp.Literal) else f"(- {_text(node.this)})"
        case exp.Dot():
            return f"{_text(node.this)}.{_text(node.expression)}"
        case exp.Bracket():
            return f"{_text(node.this)}[{_listed(node.expressions)}]"
        case exp.Cast() if node.meta.get("suffix"):
            return _text(node.this)
        case exp.Cast():
            to = _text(node.to).replace(" ", "")
            return f"{'TRY_' * isinstance(node, exp.TryCast)}CAST({_text(node.this)} AS {to})"
        case exp.Case():
            return _case_text(node)
    return None


def _case_text(node: exp.Case) -> str:
    parts = ["CASE"]
    for branch in node.args["ifs"]:
        test = f"({_text(node.this)} = {_text(branch.this)})" if node.this else _text(branch.this)
        parts.append(f"WHEN {test} THEN {_text(branch.args['true'])}")
    if default := node.args.get("default"):
        parts.append(f"ELSE {_text(default)}")
    return " ".join([*parts, "END"])


def _predicate_text(node: exp.Expr) -> str | None:
    match node:
        case exp.Not(this=exp.Is(expression=exp.Null())):
            return f"({_text(node.this.this)} IS NOT NULL)"
        case exp.Not():
            return f"(NOT {_text(node.this)})"
        case exp.Is():
            return f"({_text(node.this)} IS {_text(node.expression).upper()})"
        case exp.In():
            return f"({_text(node.this)} IN ({_listed(node.expressions) or 'listquery()'}))"
        case exp.Like():
            text = f"{_text(node.this)} LIKE {_text(node.expression)}"
            return f"(NOT {text})" if node.args.get("negate") else text
    return None


def _call_text(node: exp.Expr) -> str | None:
    match node:
        case exp.Anonymous():
            name, arguments = node.name.lower(), _listed(node.expressions)
            if name == "count" and arguments == "*":
                return "count(1)"
            return f"(IF({arguments}))" if name == "if" else f"{name}({arguments})"
        case exp.Distinct():
            return f"DISTINCT {_listed(node.expressions)}"
        case exp.Filter():
            return f"{_text(node.this)} FILTER (WHERE {_text(node.expression.this)})"
    return None
