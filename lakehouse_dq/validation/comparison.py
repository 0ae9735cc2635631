"""Compares two sets of rows as multisets."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from lakehouse_dq.engines.reader import Reader
from lakehouse_dq.model.declarations import Amount
from lakehouse_dq.model.errors import EvaluationError, spelling_hint
from lakehouse_dq.model.results import Row
from lakehouse_dq.model.rules import Finding
from lakehouse_dq.model.sensitivity import Sensitivity
from lakehouse_dq.sql import build, types
from lakehouse_dq.validation.alignment import align
from lakehouse_dq.validation.diagnostics import SURPLUS, exact_id, paired_diagnostics, value_id
from lakehouse_dq.validation.differences import find_differences, first_rows
from lakehouse_dq.validation.row_order import sort_keys
from lakehouse_dq.validation.samples import as_rows
from lakehouse_dq.validation.tolerance import Tolerated


class Comparison:
    """Making one pairs and types the columns, and reads no rows.

    Inside, columns go by position, so no name of the user's can meet one of ours.
    """

    def __init__(
        self,
        expected: str,
        actual: str,
        reader: Reader,
        key: Sequence[str] = (),
        *,
        tolerance: Amount | Mapping[str, Amount] | None = None,
        ignore: Sequence[str] = (),
    ) -> None:
        self._reader = reader
        self._pairs = align(reader.schema(expected), reader.schema(actual), ignore)
        self._key = self._positions(key, "Primary key")
        tolerances = {} if tolerance is None else self._tolerated(tolerance)
        self._tolerances = {n: amount for n, amount in tolerances.items() if amount.value}
        self._sides = [
            reader.define(build.select(self._aligned(side), rows))
            for side, rows in enumerate((expected, actual))
        ]

    def judge(self, sample_rows: int, sensitive: Sensitivity | None = None) -> Finding:
        """Without a tolerance, the key only pairs the diagnostic rows; it changes no count."""
        if self._tolerances:
            key = [name for n in self._key for name in self._ids(n)]
            found = Tolerated(self._sides, key, self._tolerances, self._reader).differences(sample_rows)
        else:
            found = find_differences(self._sides, self._reader)
        missing, unexpected, (expected_rows, actual_rows) = found.missing, found.unexpected, found.sizes
        failures = missing + unexpected
        return Finding(
            passed=not failures,
            counts={"missing_count": missing, "unexpected_count": unexpected, "failure_count": failures},
            examined=expected_rows + unexpected,
            messages=() if any(found.sizes) else ("Both sides are empty, so nothing was compared.",),
            diagnostics=self._diagnostics(found.rows, sample_rows, sensitive) if found.rows else (),
            details={"expected_rows": expected_rows, "actual_rows": actual_rows},
        )

    def changed_keys(self) -> str | None:
        """By a unique key, on the way from expected to actual; None if nothing changed.

        The rows have the key's columns as `value_id(0)` and on, and `net`: below 0 for a key that is
        inserted, 0 for one that is updated, and above 0 for one that is deleted.
        """
        if not (differing := find_differences(self._sides, self._reader).rows):
            return None
        key = [build.named(build.column(value_id(n)), value_id(place)) for place, n in enumerate(self._key)]
        keyed = build.select([*key, build.column(SURPLUS)], differing)
        net = build.named(build.call("sum", build.column(SURPLUS)), "net")
        ids = [column.alias for column in key]
        return self._reader.define(
            build.select([*map(build.column, ids), net], keyed, group_by=list(map(build.column, ids)))
        )

    def _diagnostics(self, differing: str, limit: int, sensitive: Sensitivity | None) -> tuple[Row, ...]:
        """Each side gives its own first rows, so that many copies on one cannot crowd out a partner."""
        schema = self._reader.schema(differing)
        by_key = {**{value_id(n): schema[value_id(n)] for n in self._key}, **schema}
        sides = (first_rows(differing, sign, sort_keys(by_key), limit) for sign in (exp.GT, exp.LT))
        both = build.select([exp.Star()], build.union_all(*sides), order_by=sort_keys(by_key))
        sample = as_rows(self._reader.collect(both))
        return paired_diagnostics(sample, self._pairs, self._key, limit, sensitive or Sensitivity())

    def _aligned(self, side: int) -> list[exp.Expr]:
        numbered = list(enumerate(self._pairs))
        values = [build.named(pair.values[side], value_id(n)) for n, pair in numbered]
        return [*values, *(build.named(pair.exact[side], exact_id(n)) for n, pair in numbered if pair.exact)]

    def _tolerated(self, tolerance: Amount | Mapping[str, Amount]) -> dict[int, Amount]:
        """By position. One amount alone is for every number outside the key."""
        if not self._key:
            raise EvaluationError("A Tolerance needs a key.", "Give one that is unique on both sides.")
        numbers = [n for n, pair in enumerate(self._pairs) if pair.type.is_numeric() and n not in self._key]
        if isinstance(tolerance, Amount):
            if not numbers:
                raise EvaluationError("No column outside the key is a number.", "Remove the Tolerance.")
            return dict.fromkeys(numbers, tolerance)
        positions = self._positions(list(tolerance), "Tolerance")
        for name, n in zip(tolerance, positions, strict=True):
            if n not in numbers and self._pairs[n].type != types.VOID:
                found = f"Tolerance names '{name}', which is not a number outside the key."
                raise EvaluationError(found, "Remove it from the Tolerance.")
        return {n: amount for n, amount in zip(positions, tolerance.values(), strict=True) if n in numbers}

    def _ids(self, position: int) -> list[str]:
        return [value_id(position), *([exact_id(position)] if self._pairs[position].exact else ())]

    def _positions(self, names: Sequence[str], role: str) -> list[int]:
        """Where these columns are, by their names on either side."""
        spelled = {pair.names[side].lower(): n for side in (1, 0) for n, pair in enumerate(self._pairs)}
        for name in names:
            if name.lower() not in spelled:
                hint = spelling_hint(name, [pair.name for pair in self._pairs])
                raise EvaluationError(f"{role} names '{name}', which is not a compared column.", hint)
        return [spelled[name.lower()] for name in names]
