"""Tallies a large table's rules by reading only the rows that break any, which are seldom many."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from lakehouse_dq.engines.reader import Reader
from lakehouse_dq.model.declarations import EngineName
from lakehouse_dq.model.rules import Rule, Tally
from lakehouse_dq.sql import build, types
from lakehouse_dq.validation import samples

FEWEST_ROWS = 100_000
# Each query reads the files' footers again, and those of a wide table are long.
_MOST_COLUMNS = 100

Tallies = Iterator[tuple[Rule, Tally]]


@dataclass(frozen=True)
class Sieve:
    reader: Reader
    rows: str
    row_count: int
    sample_rows: int

    def tallies(self, rules: Sequence[Rule]) -> Tallies:
        """Of those rules for which this is quicker than counting every row."""
        if self.row_count < FEWEST_ROWS or len(self._schema) > _MOST_COLUMNS:
            return
        by_text = defaultdict(list)
        for rule in rules:
            by_text[self._only_text(rule)].append(rule)
        left = by_text.pop(None, [])
        for alike in by_text.values():
            if self._is_any_broken(alike):
                left += alike
            else:
                yield from ((rule, Tally(examined=self.row_count, violations=0)) for rule in alike)
        # Fetching rows saves a second scan for samples, and costs the columns that no rule reads.
        if left and all(map(_is_plain, left)) and 2 * len(self._columns(left)) >= len(self._schema):
            for rule, found in samples.fetched(left, self.reader, self.sample_rows).items():
                yield rule, replace(found, examined=self.row_count)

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
        words = {column.name.lower() for rule in rules for column in rule.holds.find_all(exp.Column)}
        return {name for name in self._schema if name.lower() in words}

    @property
    def _schema(self) -> types.Schema:
        return self.reader.schema(self.rows)


def _is_plain(rule: Rule) -> bool:
    """Whether the rows that break it tell its whole tally."""
    calls = {call.name.lower() for call in rule.holds.find_all(exp.Anonymous)}
    is_random = not calls.isdisjoint(("rand", "random", "randn", "randstr", "shuffle", "uniform", "uuid"))
    return samples.is_a_filter(rule) and not (rule.where or rule.measures or is_random)
