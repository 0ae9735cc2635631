"""Quicker ways to the very tallies that a scan would give."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlglot import exp

from lakehouse_dq.engines.reader import Reader
from lakehouse_dq.model.rules import Rule, Tally
from lakehouse_dq.sql import build
from lakehouse_dq.sql.key_queries import key_query
from lakehouse_dq.storage.statistics import ColumnFacts, complete_columns
from lakehouse_dq.validation import samples
from lakehouse_dq.validation.key_counts import over_keys
from lakehouse_dq.validation.proofs import is_always_true
from lakehouse_dq.validation.sifting import Sieve

# Below this, one more join in the shared scan costs less than queries of its own.
FEWEST_ROWS_FOR_A_LOOKUP = 50_000
SMALLEST_LARGE_TABLE = 20_000_000


class _Unsampled(NamedTuple):
    """A lookup that some rows fail, restated as a test of each row alone."""

    rule: Rule
    restated: Rule
    tally: Tally


@dataclass(frozen=True)
class Shortcuts:
    reader: Reader
    sample_rows: int
    _facts: dict[str, dict[str, ColumnFacts]] = field(default_factory=dict)

    def take(self, rules: Sequence[Rule]) -> Iterator[tuple[Rule, Tally]]:
        """A rule that has no shortcut, or meets an error on one, is left for the scan."""
        left, unsampled = defaultdict(list), defaultdict(list)
        for rule in rules:
            way = self._of_query if rule.query else self._proven
            with suppress(Exception):
                found = self._by_key(rule) if rule.unique or rule.lookup else way(rule)
                if isinstance(found, _Unsampled):
                    unsampled[rule.rows].append(found)
                elif found:
                    yield rule, found
                elif not rule.unique:
                    left[rule.rows].append(rule)
        for rows in left | unsampled:
            with suppress(Exception):
                yield from self._from_broken_rows(rows, left[rows], unsampled[rows])

    def _from_broken_rows(
        self, rows: str, rules: Sequence[Rule], unsampled: Sequence[_Unsampled]
    ) -> Iterator[tuple[Rule, Tally]]:
        """One scan gives the samples of the lookups, and the whole tallies of the rules that suit it."""
        sieve = Sieve(self.reader, rows)
        sound, suited = sieve.sift(rules, reads_whole_rows=bool(unsampled))
        examined = sieve.examined(sound + suited)
        yield from ((rule, Tally(examined=examined[rule], violations=0)) for rule in sound)
        fetching = suited + [lookup.restated for lookup in unsampled]
        if fetching:
            found = samples.fetched(fetching, self.reader, self.sample_rows)
            yield from ((rule, replace(found[rule], examined=examined[rule])) for rule in suited)
            for rule, restated, tally in unsampled:
                yield rule, replace(tally, sample=found[restated].sample)

    def _proven(self, rule: Rule) -> Tally | None:
        if rule.measures or not (snapshot := self.reader.files_of(rule.rows)):
            return None
        if rule.rows not in self._facts:
            self._facts[rule.rows] = {}
            self._facts[rule.rows] = complete_columns(snapshot)
        if all(is_always_true(part, self._facts[rule.rows]) for part in (rule.holds, rule.where) if part):
            return Tally(examined=snapshot.row_count, violations=0)
        return None

    def _by_key(self, rule: Rule) -> Tally | _Unsampled | None:
        reader, lookup = self.reader, rule.lookup
        if lookup and self._is_small(rule.rows):
            return None
        rows = reader.table(rule.rows)
        if rule.where:
            rows = reader.query(build.select([exp.Star()], rule.rows, where=rule.where.copy()))
        if lookup:
            suspects = reader.engine.suspects(rows, lookup.key, reader.table(lookup.among))
        else:
            suspects = reader.engine.suspects(rows, rule.unique, None)
        if suspects is None:
            return None
        if suspects.rows is None:
            return Tally(examined=suspects.cleared, violations=0)
        if suspects.condition:
            restated = replace(rule, holds=build.negate(suspects.condition), lookup=None)
            return _Unsampled(
                rule, restated, Tally(examined=suspects.cleared + suspects.count, violations=suspects.count)
            )
        holds = exp.false() if lookup else rule.holds
        found = self._tally(replace(rule, rows=reader.name(suspects.rows), holds=holds, where=None))
        return replace(found, examined=found.examined + suspects.cleared)

    def _of_query(self, rule: Rule) -> Tally | None:
        """A query for repeated or missing keys is run as it is written, over the suspects alone."""
        reader = self.reader
        shape = key_query(rule.query, reader.schema) if rule.query else None
        if not shape or self._is_small(shape.table):
            return None
        among = reader.query(shape.among) if shape.among else None
        if not (suspects := reader.engine.suspects(reader.query(shape.rows), shape.key, among)):
            return None
        if suspects.rows is None and shape.needs_rows:
            return Tally(examined=0, violations=0)
        narrowed = reader.define(shape.rows.limit(0)) if suspects.rows is None else reader.name(suspects.rows)
        return self._tally(replace(rule, rows=reader.define(shape.over(narrowed))))

    def _tally(self, rule: Rule) -> Tally:
        """Suspects are read once, for both the counts and the sample."""
        counted = over_keys(rule, self.reader)
        every = replace(counted, holds=exp.false(), sampled=False)
        return samples.fetched([counted, every], self.reader, self.sample_rows)[counted]

    def _is_small(self, key: str) -> bool:
        snapshot = self.reader.files_of(key)
        return snapshot is not None and snapshot.row_count < FEWEST_ROWS_FOR_A_LOOKUP


def has_own_scan(rule: Rule, reader: Reader) -> bool:
    """Whether it is a unique key of a large table, which shares nothing with the table's other rules."""
    stored = reader.files_of(rule.rows) if rule.unique else None
    return stored is not None and sum(file.size for file in stored.files) >= SMALLEST_LARGE_TABLE
