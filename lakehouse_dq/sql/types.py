"""Spark's types, held as the Polars types that store them."""

from collections.abc import Iterable, Mapping
from functools import cache

import polars as pl
from sqlglot import exp
from sqlglot.errors import SqlglotError

from lakehouse_dq.model.errors import EvaluationError, spelling_hint
from lakehouse_dq.sql.dialect import DIALECT, to_sql

Schema = Mapping[str, pl.DataType]

VOID, BOOLEAN, STRING, BINARY, DATE = pl.Null(), pl.Boolean(), pl.String(), pl.Binary(), pl.Date()
TINYINT, SMALLINT, INT, BIGINT = pl.Int8(), pl.Int16(), pl.Int32(), pl.Int64()
FLOAT, DOUBLE = pl.Float32(), pl.Float64()
TIMESTAMP, TIMESTAMP_NTZ = pl.Datetime("us", "UTC"), pl.Datetime("us")
INTERVAL, DAYS = pl.Duration("us"), pl.Duration("ms")
"""Day-time intervals. A date plus whole DAYS is a date, so that type is told apart by its unit."""
MAX_PRECISION = 38
INTEGER_DIGITS: Mapping[pl.DataType, int] = {TINYINT: 3, SMALLINT: 5, INT: 10, BIGINT: 20}

_VALUE_BITS: Mapping[pl.DataType, int] = {TINYINT: 7, SMALLINT: 15, INT: 31, BIGINT: 63}
_T = exp.DType
_SIMPLE: Mapping[exp.DType, pl.DataType] = {
    _T.NULL: VOID,
    _T.BOOLEAN: BOOLEAN,
    _T.TINYINT: TINYINT,
    _T.SMALLINT: SMALLINT,
    _T.INT: INT,
    _T.BIGINT: BIGINT,
    _T.FLOAT: FLOAT,
    _T.DOUBLE: DOUBLE,
    _T.CHAR: STRING,
    _T.VARCHAR: STRING,
    _T.TEXT: STRING,
    _T.BINARY: BINARY,
    _T.DATE: DATE,
    _T.TIMESTAMPLTZ: TIMESTAMP,
    _T.TIMESTAMP: TIMESTAMP,
    _T.TIMESTAMPTZ: TIMESTAMP,
    _T.TIMESTAMPNTZ: TIMESTAMP_NTZ,
}
_SIMPLE_TREES = {dtype: name for name, dtype in _SIMPLE.items()}
_WIDER_SIGNED: Mapping[pl.DataType, pl.DataType] = {
    pl.UInt8(): SMALLINT,
    pl.UInt16(): INT,
    pl.UInt32(): BIGINT,
    pl.UInt64(): pl.Decimal(20, 0),
    pl.Int128(): pl.Decimal(MAX_PRECISION, 0),
    pl.Float16(): FLOAT,
}


@cache
def parse_type(text: str) -> pl.DataType:
    """A Spark type name, such as `decimal(9,2)` or `array<string>`."""
    try:
        parsed = type_from_tree(exp.DataType.build(text, dialect=DIALECT))
    except (SqlglotError, ValueError):
        parsed = None
    if parsed is None:
        known = [type_name(dtype).lower() for dtype in _SIMPLE_TREES] + ["decimal(18,2)", "array<string>"]
        raise EvaluationError(f"'{text}' is not a Spark type that Delta stores.", spelling_hint(text, known))
    return parsed


def type_from_tree(tree: exp.DataType) -> pl.DataType | None:
    """None for a type that has no Polars counterpart."""
    parts = tree.expressions
    if tree.this is _T.DECIMAL:
        precision, scale = [int(part.name) for part in parts] + [10, 0][len(parts) :]
        return pl.Decimal(precision, scale) if max(scale, 1) <= precision <= MAX_PRECISION else None
    if tree.this not in (_T.ARRAY, _T.MAP, _T.STRUCT):
        return _SIMPLE.get(tree.this)
    inner = [dtype for part in parts if (dtype := type_from_tree(part.args.get("kind", part))) is not None]
    if not parts or len(inner) != len(parts):
        return None
    if tree.this is _T.STRUCT:
        return pl.Struct({part.name: dtype for part, dtype in zip(parts, inner, strict=True)})
    return pl.List(inner[0]) if tree.this is _T.ARRAY else pl.Map(inner[0], inner[-1])


def type_tree(dtype: pl.DataType) -> exp.DataType:
    inner: list[exp.Expr] = [type_tree(child) for child in inner_types(dtype)]
    match dtype:
        case pl.Decimal():
            sizes = [exp.DataTypeParam(this=exp.Literal.number(n)) for n in (dtype.precision, dtype.scale)]
            return exp.DataType(this=_T.DECIMAL, expressions=sizes)
        case pl.Struct():
            fields = [
                exp.ColumnDef(this=exp.to_identifier(field.name, quoted=True), kind=kind)
                for field, kind in zip(dtype.fields, inner, strict=True)
            ]
            return exp.DataType(this=_T.STRUCT, expressions=fields, nested=True)
        case pl.List() | pl.Map():
            kind = _T.ARRAY if isinstance(dtype, pl.List) else _T.MAP
            return exp.DataType(this=kind, expressions=inner, nested=True)
    if dtype not in _SIMPLE_TREES:
        raise EvaluationError(f"The Polars type {dtype} has no Spark type.", "Cast the column.")
    return exp.DataType(this=_SIMPLE_TREES[dtype])


def type_name(dtype: pl.DataType) -> str:
    """Spark's name for a type, for messages."""
    if isinstance(dtype, pl.Duration):
        return "INTERVAL DAY" if dtype == DAYS else "INTERVAL DAY TO SECOND"
    try:
        return to_sql(type_tree(dtype))
    except EvaluationError:
        return str(dtype)


def inner_types(dtype: pl.DataType) -> list[pl.DataType]:
    """An array's element, a map's key and value, or a struct's fields."""
    match dtype:
        case pl.List() | pl.Array():
            parts = [dtype.inner]
        case pl.Map():
            parts = [dtype.key, dtype.value]
        case pl.Struct():
            parts = [field.dtype for field in dtype.fields]
        case _:
            parts = []
    return [part() if isinstance(part, type) else part for part in parts]


def with_inner_types(dtype: pl.DataType, inner: Iterable[pl.DataType]) -> pl.DataType:
    parts = list(inner)
    match dtype:
        case pl.List() | pl.Array():
            return pl.List(parts[0])
        case pl.Map():
            return pl.Map(parts[0], parts[1])
        case pl.Struct():
            return pl.Struct({field.name: part for field, part in zip(dtype.fields, parts, strict=True)})
    return dtype


def is_flat(dtype: pl.DataType) -> bool:
    """Whether both engines can order and hash its values."""
    return not (dtype.is_nested() or dtype == pl.Object)


def compares_exactly(dtype: pl.DataType) -> bool:
    """Whether its values are equal just when they are stored alike, as floats and nested values are not."""
    return dtype.is_integer() or dtype.is_decimal() or is_datetime(dtype) or dtype == STRING


def holds(dtype: pl.DataType, kind: type[pl.DataType]) -> bool:
    """Whether a type is of this kind, or has one anywhere inside."""
    return isinstance(dtype, kind) or any(holds(inner, kind) for inner in inner_types(dtype))


def spark_type(dtype: pl.DataType) -> pl.DataType:
    """The Spark type that takes the values of any Polars type."""
    match dtype:
        case pl.Categorical() | pl.Enum():
            return STRING
        case pl.Datetime():
            return TIMESTAMP if dtype.time_zone else TIMESTAMP_NTZ
        case pl.Duration():
            return INTERVAL
    return _WIDER_SIGNED.get(dtype) or with_inner_types(dtype, map(spark_type, inner_types(dtype)))


def as_decimal(dtype: pl.DataType) -> pl.Decimal:
    """A decimal itself, or the decimal that Spark uses for an integer type."""
    return dtype if isinstance(dtype, pl.Decimal) else pl.Decimal(INTEGER_DIGITS[dtype], 0)


def whole_digits(dtype: pl.Decimal) -> int:
    return (dtype.precision or MAX_PRECISION) - dtype.scale


def is_datetime(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Date | pl.Datetime)


def widens(narrow: pl.DataType, wide: pl.DataType) -> bool:
    """Whether every value of one type is held exactly by another."""
    if narrow in (wide, VOID):
        return True
    if narrow.is_integer() and wide.is_integer():
        return INTEGER_DIGITS[narrow] <= INTEGER_DIGITS[wide]
    if isinstance(wide, pl.Decimal) and (narrow.is_integer() or narrow.is_decimal()):
        exact = as_decimal(narrow)
        return exact.scale <= wide.scale and whole_digits(exact) <= whole_digits(wide)
    if narrow.is_nested() and type(narrow) is type(wide):
        ours, theirs = inner_types(narrow), inner_types(wide)
        same_shape = len(ours) == len(theirs) and with_inner_types(narrow, theirs) == wide
        return same_shape and all(map(widens, ours, theirs))
    return (wide == DOUBLE and narrow in (FLOAT, TINYINT, SMALLINT, INT)) or (
        narrow == DATE and wide == TIMESTAMP_NTZ
    )


def smallest(integer: pl.DataType) -> int:
    """The one value of an integer type whose negative does not fit it."""
    return -(1 << _VALUE_BITS[integer])
