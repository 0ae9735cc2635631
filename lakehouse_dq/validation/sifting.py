"""Which of a table's rules are quicker to tally from the rows that break them than by counting."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from lakehouse_dq.engines.reader import Reader
from lakehouse_dq.model.declarations import EngineName
from lakehouse_dq.model.rules import Rule
from lakehouse_dq.sql import build, types
from lakehouse_dq.validation import samples

FEWEST_ROWS = 100_000
# Each query reads the files' footers again, and those of a wide table are long.
_MOST_COLUMNS = 100


@dataclass(frozen=True)
class Sieve:
    reader: Reader
    rows: str

    def sift(self, rules: Sequence[Rule], *, reads_whole_rows: bool) -> tuple[list[Rule], list[Rule]]:
        """The rules that are quickly seen to have no violation, and those best tallied by fetching."""
        is_large = (self._row_count or 0) >= FEWEST_ROWS and len(self._schema) <= _MOST_COLUMNS
        by_text = defaultdict(list)
        for rule in rules:
            by_text[self._only_text(rule) if is_large else None].append(rule)
        sound: list[Rule] = []
        left = by_text.pop(None, [])
        for alike in by_text.values():
            (left if self._is_any_broken(alike) else sound).extend(alike)
        if reads_whole_rows:
            return sound, list(filter(_is_plain, left))
        # Fetching rows saves a second scan for samples, and costs the columns that no rule reads.
        is_worth_it = (
            is_large and all(map(_is_plain, left)) and 2 * len(self._columns(left)) >= len(self._schema)
        )
        return sound, left if is_worth_it else []

    def examined(self, rules: Sequence[Rule]) -> dict[Rule, int]:
        known = {} if self._row_count is None else {r: self._row_count for r in rules if not r.where}
        counts = {
            rule: build.call("count_if", rule.where.copy()) if rule.where else build.count_rows()
            for rule in rules
            if rule not in known
        }
        if not counts:
            return known
        query = build.select([build.named(c, f"n_{n}") for n, c in enumerate(counts.values())], self.rows)
        return known | dict(zip(counts, self.reader.collect(query).row(0), strict=True))

    @cached_property
    def _row_count(self) -> int | None:
        snapshot = self.reader.files_of(self.rows)
        return snapshot.row_count if snapshot else None

    def _only_text(self, rule: Rule) -> str | None:
        """Polars tests a filter of one column on that column's dictionary, and decodes no row."""
        if self.reader.engine_name is not EngineName.POLARS or not _is_plain(rule):
            return None
        columns = self._columns([rule])
        return name if len(columns) == 1 and self._schema[name := columns.pop()] == types.STRING else None

    def _is_any_broken(self, rules: Sequence[Rule]) -> bool:
        broken = build.any_of(map(samples.violation, rules))
        columns = [build.column(name) for name in self._columns(rules)]
        return self.reader.collect(build.select(columns, self.rows, where=broken, limit=1)).height > 0

    def _columns(self, rules: Sequence[Rule]) -> set[str]:
        words = {column.name.lower() for rule in rules for column in _found(rule, exp.Column)}
        return {name for name in self._schema if name.lower() in words}

    @property
    def _schema(self) -> types.Schema:
        return self.reader.schema(self.rows)


def _is_plain(rule: Rule) -> bool:
    """Whether the rows that break it tell its tally, but for how many were examined."""
    calls = {call.name.lower() for call in _found(rule, exp.Anonymous)}
    is_random = not calls.isdisjoint(("rand", "random", "randn", "randstr", "shuffle", "uniform", "uuid"))
    return samples.is_a_filter(rule) and not (rule.measures or is_random)


def _found(rule: Rule, kind: type[exp.Expr]) -> list[exp.Expr]:
    return [node for part in (rule.holds, rule.where) if part for node in part.find_all(kind)]
