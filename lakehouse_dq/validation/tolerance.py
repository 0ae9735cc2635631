"""A Test whose numbers need only be close. Its key is unique, so each side has one row for a key at most."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl
from sqlglot import exp

from lakehouse_dq.engines.reader import Reader
from lakehouse_dq.model.declarations import Amount, EngineName
from lakehouse_dq.model.errors import EvaluationError
from lakehouse_dq.model.rules import Rule
from lakehouse_dq.sql import build, types
from lakehouse_dq.sql.polars.membership import listed
from lakehouse_dq.validation.diagnostics import SURPLUS, close_id, exact_id, value_id
from lakehouse_dq.validation.differences import Differences, counted, find_differences, first_rows
from lakehouse_dq.validation.evaluator import tally


@dataclass(frozen=True)
class Tolerated:
    sides: Sequence[str]
    key: Sequence[str]
    amounts: Mapping[int, Amount]
    """By the column's position."""
    reader: Reader

    def differences(self, sample_rows: int) -> Differences:
        """A key differs if its other columns do, or if a number is too far off. Only a sample is kept."""
        self._require_unique_key()
        reader = self.reader
        loose = {*map(value_id, self.amounts), *map(exact_id, self.amounts)}
        strict = [name for name in reader.schema(self.sides[0]) if name not in loose]
        found = find_differences(
            [reader.define(build.select(_columns(strict), s)) for s in self.sides], reader
        )
        flags = list(map(close_id, self.amounts))
        far = reader.name(reader.engine.hold(reader.query(self._far_apart())))
        parts = [
            build.select([*_columns([*self.key, *flags]), build.named(build.literal(sign), SURPLUS)], far)
            for sign in (1, -1)
        ]
        if found.rows:
            close = [build.named(exp.true(), flag) for flag in flags]
            parts.append(build.select([*_columns(self.key), *close, build.column(SURPLUS)], found.rows))
        merged = build.select(
            [
                *_columns([*self.key, SURPLUS]),
                *(build.named(build.call("min", build.column(f)), f) for f in flags),
            ],
            build.union_all(*parts),
            group_by=_columns([*self.key, SURPLUS]),
        )
        keys = reader.name(reader.engine.hold(reader.query(merged)))
        missing, unexpected = counted(keys, reader)
        sample = self._with_values(keys, flags, sample_rows) if missing or unexpected else None
        return Differences(sample, found.sizes, missing, unexpected)

    def _require_unique_key(self) -> None:
        rules = [
            Rule(name=name, rows=side, holds=exp.true(), unique=self.key)
            for name, side in zip(("expected", "actual"), self.sides, strict=True)
        ]
        for rule, found in zip(rules, tally(rules, self.reader, 0), strict=True):
            if found.violations:
                raise EvaluationError(
                    f"A Tolerance needs a unique key, but {found.violations:,} key(s) repeat in {rule.name}.",
                    "Add columns to the Primary key, or remove the Tolerance.",
                )

    def _far_apart(self) -> exp.Query:
        schema = self.reader.schema(self.sides[0])
        flags = [
            build.named(_is_close(value_id(n), schema[value_id(n)], most), close_id(n))
            for n, most in self.amounts.items()
        ]
        key = [build.column(name, "expected") for name in self.key]
        paired = self._joined([*key, *flags], expected=self.sides[0], actual=self.sides[1])
        all_close = build.all_of(build.column(flag.alias) for flag in flags)
        return build.select([exp.Star()], paired, where=build.negate(all_close))

    def _with_values(self, keys: str, flags: Sequence[str], limit: int) -> str:
        parts = []
        for side, sign in zip(self.sides, (exp.GT, exp.LT), strict=True):
            first = self.reader.define(first_rows(keys, sign, _columns(self.key), limit))
            side = self._near(side, first)
            values = [build.column(name, "side") for name in self.reader.schema(side)]
            parts.append(self._joined([*values, *_columns([SURPLUS, *flags])], side=side, chosen=first))
        return self.reader.name(self.reader.engine.hold(self.reader.query(build.union_all(*parts))))

    def _near(self, side: str, chosen: str) -> str:
        """Joining a whole side to a few keys would read all of it, so it is filtered by them first."""
        schema, lead = self.reader.schema(side), self.key[0]
        if self.reader.engine_name is EngineName.POLARS and types.compares_exactly(schema[lead]):
            leads = self.reader.collect(build.select([build.column(lead)], chosen))
            return self.reader.define(build.select([exp.Star()], side, where=listed([lead], leads)))
        # Spark keeps its queries' text, so it is given only numbers.
        if not schema[lead].is_integer():
            return side
        values = self.reader.collect(build.select([build.column(lead)], chosen)).to_series()
        is_near = exp.In(this=build.column(lead), expressions=[*map(build.literal, values), exp.Null()])
        where = build.any_of([build.is_null(build.column(lead)), is_near])
        return self.reader.define(build.select([exp.Star()], side, where=where))

    def _joined(self, items: Sequence[exp.Expr], **tables: str) -> exp.Query:
        (ours, left), (theirs, right) = tables.items()
        same = (
            build.binary(exp.NullSafeEQ, build.column(n, ours), build.column(n, theirs)) for n in self.key
        )
        query = build.select(items, build.table(left, ours))
        query.set("joins", [exp.Join(this=build.table(right, theirs), on=build.all_of(same))])
        return query


def _columns(names: Sequence[str]) -> list[exp.Expr]:
    return list(map(build.column, names))


def _is_close(name: str, dtype: pl.DataType, most: Amount) -> exp.Expr:
    """Never NULL. NULL, NaN and the infinities are close only to themselves."""
    wide = types.DOUBLE if dtype.is_float() else types.as_decimal(dtype)

    def side(alias: str) -> exp.Expr:
        return build.cast(build.column(name, alias), wide)

    def gap() -> exp.Expr:
        return build.call("abs", build.binary(exp.Sub, side("actual"), side("expected")))

    amount = most.value.scaleb(-2) if most.is_percentage else most.value
    limit = build.literal(float(amount) if dtype.is_float() else amount)
    if most.is_percentage:
        limit = build.binary(exp.Mul, build.call("abs", side("expected")), limit)
    conditions = [build.binary(exp.LTE, gap(), limit)]
    if dtype.is_float():
        conditions.append(build.binary(exp.LT, gap(), build.literal(float("inf"))))
    is_within = build.binary(exp.NullSafeEQ, build.all_of(conditions), exp.true())
    return build.any_of([build.binary(exp.NullSafeEQ, side("expected"), side("actual")), is_within])
