"""Where a lakehouse keeps each thing."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from lakehouse_dq.model.declarations import Kind, QuarantineDeclaration, Relation, SourceDeclaration
from lakehouse_dq.model.results import Version
from lakehouse_dq.project.config import Setup
from lakehouse_dq.storage.delta_reading import Published, open_delta
from lakehouse_dq.storage.locations import Location, locate
from lakehouse_dq.storage.snapshots import Snapshot
from lakehouse_dq.storage.sources import open_source


class Pinned(Protocol):
    """A table, Folder or source, held at the state in which it was opened."""

    @property
    def version(self) -> Version: ...
    @property
    def written_at(self) -> datetime: ...
    @property
    def snapshot(self) -> Snapshot: ...


@dataclass(frozen=True)
class Store:
    root: Location

    @classmethod
    def of(cls, setup: Setup, storage_options: Mapping[str, str] | None = None) -> "Store":
        return cls(locate(setup.lakehouse, storage_options or setup.config.storage_options))

    @property
    def catalogue(self) -> Location:
        return self.root / "_catalogue"

    def location(self, name: str, kind: Kind = Kind.TABLE) -> Location:
        """Names ignore letter case, so a directory that is there in another case is the one meant."""
        location = self.root / ("files" if kind is Kind.FOLDER else "tables")
        for part in name.split("."):
            location = location.folder_named(part)
        return location

    def open(self, relation: Relation, version: int | None = None) -> Published | None:
        """A Table or Folder; None if it is not there."""
        return open_delta(relation.name, self.location(relation.name, relation.kind), version)

    def pin(self, relation: Relation) -> Pinned | None:
        if isinstance(relation, SourceDeclaration) and not isinstance(relation, QuarantineDeclaration):
            return open_source(relation)
        return self.open(relation)
