"""Which columns must not be shown."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

MASK = "***"


@dataclass(frozen=True)
class Sensitivity:
    """Of some rows: the columns that are declared sensitive, or are derived from one that is."""

    named: Mapping[str, bool] = field(default_factory=dict)
    """By name in lower case."""
    others: bool = False
    """The answer for any other name."""
    in_reach: bool = False
    """Whether making the rows reads a sensitive column's table, so that an error could quote a value."""

    @classmethod
    def of(cls, names: Iterable[str]) -> Sensitivity:
        named = {name.lower(): True for name in names}
        return cls(named, in_reach=bool(named))

    @property
    def hides_any(self) -> bool:
        return self.others or any(self.named.values())

    def hides(self, column: str) -> bool:
        folded = column.lower()
        # A query's second `email` is called `email#2`.
        return self.named.get(folded, self.named.get(folded.rpartition("#")[0], self.others))

    def masked(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """A NULL is no secret, and is often the very thing that is wrong."""
        if not self.hides_any:
            return dict(row)
        return {
            name: MASK if value is not None and self.hides(name) else value for name, value in row.items()
        }

    def __or__(self, other: Sensitivity) -> Sensitivity:
        named = {name: self.hides(name) or other.hides(name) for name in (*self.named, *other.named)}
        return Sensitivity(named, self.others or other.others, self.in_reach or other.in_reach)
