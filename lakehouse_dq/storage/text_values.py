"""Converts a source's columns to their declared types. A value converts exactly, or it is an error."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from decimal import Decimal

import polars as pl
from polars.exceptions import PolarsError

from lakehouse_dq.model.declarations import SourceDeclaration
from lakehouse_dq.model.errors import StorageError, spelling_hint
from lakehouse_dq.sql import types

_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0"), False),
}
_DATE = r"\d{4}[-/]\d{1,2}[-/]\d{1,2}"
_MOMENT = rf"^({_DATE})(?:[ T](\d{{1,2}}:\d\d)(:\d\d)?(?:(\.\d{{1,6}})0*)?\s?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?$"
_STRFTIME = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
}
_STRFTIME |= {"HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "a": "%p"}


def declared_spellings(source: SourceDeclaration, names: Collection[str], file: str) -> dict[str, str]:
    """Each column's name as `schema` spells it, else as it first came, by its lower case."""
    spelled = {name.lower(): name for name in reversed(list(names))}
    for name in source.schema:
        if name.lower() not in spelled:
            hint = spelling_hint(name, names)
            raise StorageError(f"{file} has no column '{name}', which `schema` names. {hint}")
    return spelled | {name.lower(): name for name in source.schema}


def convert(
    column: pl.Series, dtype: pl.DataType, source: SourceDeclaration, place: Callable[[int], str]
) -> pl.Series:
    """`place` names where the row with a given index is."""
    if column.dtype == dtype or types.widens(column.dtype, dtype):
        return column.cast(dtype)
    if dtype.is_nested() or column.dtype.is_nested():
        return _nested(column, dtype, source, place)
    text = column.cast(pl.String)
    if dtype == types.STRING:
        return text
    if dtype.is_numeric() and source.decimal_separator == "." and _are_plain_numbers(text, dtype):
        with suppress(PolarsError):
            return text.cast(dtype)
    if types.is_datetime(dtype) and (moments := _plain_moments(text, dtype, source)) is not None:
        return moments
    text = text.str.strip_chars().replace("", None)
    distinct = text.unique().to_frame("text").lazy()
    known = distinct.with_columns(value=_parsed(pl.col("text"), dtype, source)).collect()
    converted = text.replace_strict(known["text"], known["value"]).cast(dtype)
    if (failed := (converted.is_null() & text.is_not_null()).arg_true()).is_empty():
        return converted.alias(column.name)
    is_sensitive = column.name.lower() in map(str.lower, source.sensitive_columns)
    value = "a value" if is_sensitive else repr(text[failed[0]][:80])
    raise StorageError(
        f"{place(failed[0])}: {column.name} holds {value}, which is not exactly a {types.type_name(dtype)} "
        f"({len(failed):,} such row(s)). {_fix(dtype, source)}"
    )


def _are_plain_numbers(text: pl.Series, dtype: pl.DataType) -> bool:
    """Whether a cast, if it takes the text at all, keeps every digit."""
    if not isinstance(dtype, pl.Decimal):
        return True
    return text.str.contains(rf"^-?[0-9]+\.?[0-9]{{0,{dtype.scale}}}$").all()


def _plain_moments(text: pl.Series, dtype: pl.DataType, source: SourceDeclaration) -> pl.Series | None:
    """None unless all are sound, and in the first one's form of ISO 8601, as a program writes them."""
    first = text.drop_nulls().first()
    found = re.fullmatch(r"[0-9-]{10}(?:([ T])[0-9:]{8}(\.[0-9]+)?(Z|[+-][0-9:]{4,5})?)?", str(first))
    if not found or source.date_format or bool(found[1]) == (dtype == types.DATE):
        return None
    if found[3] and dtype != types.TIMESTAMP:
        return None
    parts = [("[0-9]{4}-[0-9]{2}-[0-9]{2}", "%Y-%m-%d")]
    parts += [(found[1] + "[0-2][0-9]:[0-5][0-9]:[0-5][0-9]", found[1] + "%H:%M:%S")] if found[1] else []
    parts += [(r"(?:\.[0-9]{1,6})?", "%.f")] if found[2] else []
    parts += [("(?:Z|[+-][0-9]{2}:?[0-9]{2})", "%#z")] if found[3] else []
    shape, form = map("".join, zip(*parts, strict=True))
    if not text.str.contains(rf"\A{shape}\z").all():
        return None
    moments = text.str.to_datetime(form, time_unit="us", strict=False, cache=False)
    if dtype == types.TIMESTAMP and not found[3]:
        moments = moments.dt.replace_time_zone(source.timezone, ambiguous="earliest", non_existent="null")
    return moments.cast(dtype) if moments.null_count() == text.null_count() else None


def _nested(
    column: pl.Series, dtype: pl.DataType, source: SourceDeclaration, place: Callable[[int], str]
) -> pl.Series:
    """Each value inside converts as a column's does. Fields pair by name, and one that is absent is NULL."""
    name, given = column.name, column.dtype
    if isinstance(dtype, pl.List) and isinstance(given, pl.List):
        (inner,) = types.inner_types(dtype)

        def converted(items: pl.Series) -> pl.Series:
            return convert(items.alias(name), inner, source, lambda _: source.name)

        # Tried first, since Polars would bury an error's message in its own.
        converted(column.explode())
        return column.list.eval(pl.element().map_batches(converted, inner, is_elementwise=True))
    if isinstance(dtype, pl.Struct) and isinstance(given, pl.Struct):
        found = {field.name.lower(): field.alias(name) for field in column.struct.unnest()}
        absent = pl.Series(name).clear(len(column))
        fields = [
            convert(found.pop(field.name.lower(), absent), inner, source, place).alias(field.name)
            for field, inner in zip(dtype.fields, types.inner_types(dtype), strict=True)
        ]
        if not found:
            return pl.select(pl.when(column.is_not_null()).then(pl.struct(fields)).alias(name)).to_series()
    raise StorageError(
        f"{name} holds {types.type_name(given)}, which does not convert to {types.type_name(dtype)}. "
        f"Change the type in the `schema` of {source.name}."
    )


def _parsed(text: pl.Expr, dtype: pl.DataType, source: SourceDeclaration) -> pl.Expr:
    """NULL where the text does not convert exactly."""
    if dtype == types.BOOLEAN:
        return text.str.to_lowercase().replace_strict(_BOOLEANS, default=None, return_dtype=dtype)
    if types.is_datetime(dtype):
        return _moment(text, dtype, source)
    if source.decimal_separator == ",":
        text = pl.when(~text.str.contains(".", literal=True)).then(text.str.replace(",", ".", literal=True))
    if dtype.is_integer() or dtype.is_decimal():
        scale = types.as_decimal(dtype).scale
        # A spreadsheet shows a long whole number as 1.23457E+11, having lost its digits.
        text = text.map_batches(_without_exponents, pl.String) if scale else text
        is_exact = text.str.contains(rf"^[+-]?(\d+\.?|\d*\.(\d{{0,{scale}}})0*)$") & text.str.contains(r"\d")
        digits = text.str.replace(r"\.0*$", "") if dtype.is_integer() else text
        return pl.when(is_exact).then(digits.cast(dtype, strict=False))
    return text.cast(dtype, strict=False)


def _without_exponents(text: pl.Series) -> pl.Series:
    spelled = text.filter(text.str.contains(r"^[+-]?[0-9]+\.?[0-9]*[eE][+-]?[0-9]{1,2}$")).unique()
    return text.replace({number: f"{Decimal(number):f}" for number in spelled}) if len(spelled) else text


def _moment(text: pl.Expr, dtype: pl.DataType, source: SourceDeclaration) -> pl.Expr:
    parts = text.str.extract_groups(_MOMENT).struct
    spelled = pl.format(
        "{} {}{}{}",
        parts.field("1").str.replace_all("/", "-", literal=True),
        parts.field("2").fill_null("00:00"),
        parts.field("3").fill_null(":00"),
        parts.field("4").fill_null(""),
    )
    local, zone = (
        spelled.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False),
        parts.field("5"),
    )
    if source.date_format:
        own = _strftime(source.date_format)
        forms = [own] if "%M" in own else [own, f"{own} %H:%M:%S%.f", f"{own} %H:%M"]
        stated = pl.coalesce(text.str.to_datetime(form, time_unit="us", strict=False) for form in forms)
        # %Y also takes `24`, as the year 24.
        local = pl.coalesce(pl.when(stated.dt.year() >= 100).then(stated), local)
    if dtype == types.TIMESTAMP:
        offset = (spelled + zone.replace({"Z": "+00", "UTC": "+00"})).str.to_datetime(
            "%Y-%m-%d %H:%M:%S%.f%#z", time_unit="us", time_zone="UTC", strict=False
        )
        zoned = local.dt.replace_time_zone(source.timezone, ambiguous="earliest", non_existent="null")
        return pl.when(zone.is_null()).then(zoned.dt.convert_time_zone("UTC")).otherwise(offset)
    is_whole = local.dt.truncate("1d") == local if dtype == types.DATE else pl.lit(True)
    return pl.when(zone.is_null() & is_whole).then(local.cast(dtype))


def _strftime(pattern: str) -> str:
    """Spark's dd/MM/yyyy as %d/%m/%Y; the second form stands as it is."""
    if "%" in pattern:
        return pattern
    pattern = pattern.replace("YYYY", "yyyy").replace("YY", "yy").replace("DD", "dd")
    pattern = re.sub(r"\.S+", "'%.f'", pattern)
    return re.sub(
        r"'([^']*)'|([A-Za-z])\2*", lambda part: part[1] or _STRFTIME.get(part[0], part[0]), pattern
    )


def _fix(dtype: pl.DataType, source: SourceDeclaration) -> str:
    if types.is_datetime(dtype):
        return f"Write it like 2024-01-31, or set `date_format` (such as dd/MM/yyyy) on {source.name}."
    if dtype.is_numeric():
        return (
            "Write numbers with no thousands separator or unit, set `decimal_separator: ','` if that is what "
            f"the file uses, or change the type in the `schema` of {source.name}."
        )
    return f"Correct it, or change the type in the `schema` of {source.name}."
