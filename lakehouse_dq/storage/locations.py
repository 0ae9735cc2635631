"""A file or directory, on disk or in an object store."""

from __future__ import annotations

import io
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from stat import S_ISREG
from typing import IO, Any, Self, TypeVar
from uuid import uuid4

from lakehouse_dq.model.errors import StorageError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
_REQUESTS_AT_ONCE = 16
_CLIENT_OPTIONS = (
    *(
        "allow_http",
        "allow_invalid_certificates",
        "connect_timeout",
        "default_content_type",
        "http1_",
        "http2_",
    ),
    *("pool_", "proxy_", "timeout", "user_agent"),
)


@dataclass(frozen=True)
class Entry:
    path: str
    """Relative to the location that was listed, with `/` between parts."""
    size: int
    modified: float


@dataclass(frozen=True)
class Location(ABC):
    uri: str
    options: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)

    def __truediv__(self, path: str) -> Self:
        return type(self)(f"{self.uri}/{path}", self.options)

    @property
    def storage_options(self) -> dict[str, str] | None:
        """As Polars and deltalake take them."""
        return dict(self.options) or None

    def each(self, work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """Do something for each of many files: side by side, where each waits on a network."""
        return [work(item) for item in items]

    def folder_named(self, name: str) -> Self:
        """The one that is there in any letter case, or else as it is spelled."""
        present = self.folders()
        return self / (
            name if name in present else next((p for p in present if p.lower() == name.lower()), name)
        )

    @abstractmethod
    def read(self) -> bytes | None:
        """None if there is no such file."""

    @abstractmethod
    def open(self) -> IO[bytes]:
        """For reading parts of a file."""

    @abstractmethod
    def write(self, content: bytes | Path) -> None:
        """Readers see the whole file or none of it."""

    @abstractmethod
    def create(self, content: bytes) -> bool:
        """Write only if there is no such file yet, and say whether this call did."""

    @abstractmethod
    def stat(self) -> Entry | None:
        """None unless this is a file."""

    @abstractmethod
    def files(self) -> list[Entry]:
        """Every file below, in path order."""

    @abstractmethod
    def folders(self) -> list[str]:
        """The names of the directories directly below."""

    @abstractmethod
    def remove(self) -> None:
        """The file, or the directory with all that is in it."""

    @abstractmethod
    def remove_files(self, paths: Sequence[str]) -> None:
        """These files below, and the directories that they leave empty."""

    @abstractmethod
    def on_disk(self, spare: Path) -> Path:
        """A local path to read the file at. If it must be downloaded, it goes to `spare`."""


def locate(uri: str, options: Mapping[str, str] | None = None) -> Location:
    if "://" not in uri:
        return DiskLocation(uri)
    # With an unsafe rename, two writers could both commit one version. Conditional writes replace it.
    safe = {
        name.lower(): value for name, value in (options or {}).items() if "unsafe_rename" not in name.lower()
    }
    return ObjectLocation(uri, safe)


@contextmanager
def reaching(location: Location) -> Iterator[None]:
    """Turn whatever a store or a Delta library raises into an error that names the place."""
    try:
        yield
    except StorageError:
        raise
    except Exception as error:
        # deltalake colours its chain of causes, and gives each a line.
        cause = re.sub(r"\s*\n\s*(↳ )?", ": ", re.sub(r"\x1b\[\d*m", "", str(error)).strip().split("\n\n")[0])
        raise StorageError(f"Cannot use {location.uri}: {cause}") from error


class DiskLocation(Location):
    @property
    def path(self) -> Path:
        return Path(self.uri)

    def folder_named(self, name: str) -> Self:
        with reaching(self):
            return self / name if (self.path / name).is_dir() else super().folder_named(name)

    def read(self) -> bytes | None:
        with reaching(self), suppress(FileNotFoundError):
            return self.path.read_bytes()
        return None

    def open(self) -> IO[bytes]:
        return self.path.open("rb")

    def write(self, content: bytes | Path) -> None:
        with self.drafted(content) as draft:
            draft.replace(self.path)

    def create(self, content: bytes) -> bool:
        with self.drafted(content) as draft, suppress(FileExistsError):
            self.path.hardlink_to(draft)
            return True
        return False

    def stat(self) -> Entry | None:
        with reaching(self), suppress(FileNotFoundError, NotADirectoryError):
            status = os.stat(self.uri)  # noqa: PTH116
            return Entry("", status.st_size, status.st_mtime) if S_ISREG(status.st_mode) else None
        return None

    def files(self) -> list[Entry]:
        # Paths stay text here: with thousands of files, pathlib takes several times as long as the system.
        entries = []
        with reaching(self):
            for folder, _, names in os.walk(
                root := f"{self.path}/", onerror=_unless_missing, followlinks=True
            ):
                within = f"{folder[len(root) :]}/".replace(os.sep, "/").lstrip("/")
                for name in names:
                    with suppress(FileNotFoundError):
                        status = os.stat(f"{folder}/{name}")  # noqa: PTH116
                        entries.append(Entry(within + name, status.st_size, status.st_mtime))
        return sorted(entries, key=lambda entry: entry.path)

    def folders(self) -> list[str]:
        with reaching(self):
            return sorted(next(os.walk(self.path, onerror=_unless_missing), ("", [], []))[1])

    def remove(self) -> None:
        with reaching(self), suppress(FileNotFoundError):
            if self.path.is_dir():
                shutil.rmtree(self.path)
            else:
                self.path.unlink()

    def remove_files(self, paths: Sequence[str]) -> None:
        with reaching(self):
            for path in map(Path, paths):
                (self.path / path).unlink(missing_ok=True)
                with suppress(OSError):
                    for parent in path.parents[:-1]:
                        (self.path / parent).rmdir()

    def on_disk(self, spare: Path) -> Path:
        return self.path

    @contextmanager
    def drafted(self, content: bytes | Path) -> Iterator[Path]:
        draft = self.path.with_name(f".{uuid4().hex}.tmp")
        with reaching(self):
            draft.parent.mkdir(parents=True, exist_ok=True)
            try:
                if isinstance(content, Path):
                    shutil.copyfile(content, draft)
                else:
                    draft.write_bytes(content)
                yield draft
            finally:
                draft.unlink(missing_ok=True)


def _unless_missing(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


class ObjectLocation(Location):
    def each(self, work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            return list(pool.map(work, items))

    def read(self) -> bytes | None:
        with self._store() as (store, key), suppress(FileNotFoundError):
            return bytes(store.get(key).bytes())
        return None

    def open(self) -> IO[bytes]:
        with self._store() as (store, key):
            return io.BufferedReader(_Ranges(store, key, store.head(key)["size"]))

    def write(self, content: bytes | Path) -> None:
        with self._store() as (store, key):
            store.put(key, content)

    def create(self, content: bytes) -> bool:
        from obstore.exceptions import AlreadyExistsError

        with self._store() as (store, key), suppress(AlreadyExistsError):
            store.put(key, content, mode="create")
            return True
        return False

    def stat(self) -> Entry | None:
        with self._store() as (store, key), suppress(FileNotFoundError):
            return self._entry(store.head(key), key)
        return None

    def files(self) -> list[Entry]:
        with self._store() as (store, key):
            entries = [self._entry(meta, key) for meta in store.list(key).collect()]
        return sorted(entries, key=lambda entry: entry.path)

    def folders(self) -> list[str]:
        with self._store() as (store, key):
            return sorted(p.rpartition("/")[2] for p in store.list_with_delimiter(key)["common_prefixes"])

    def remove(self) -> None:
        with self._store() as (store, key), suppress(FileNotFoundError):
            store.delete([f"{key}/{entry.path}" for entry in self.files()] or [key])

    def remove_files(self, paths: Sequence[str]) -> None:
        with self._store() as (store, key), suppress(FileNotFoundError):
            store.delete([f"{key}/{path}" for path in paths])

    def on_disk(self, spare: Path) -> Path:
        # Drafted first, since another reader in this run may be downloading the same file.
        if not spare.exists():
            with self._store() as (store, key), DiskLocation(str(spare)).drafted(b"") as draft:
                with draft.open("wb") as target:
                    target.writelines(store.get(key).stream())
                draft.replace(spare)
        return spare

    @staticmethod
    def _entry(meta: Any, key: str) -> Entry:
        return Entry(meta["path"][len(key) :].lstrip("/"), meta["size"], meta["last_modified"].timestamp())

    @contextmanager
    def _store(self) -> Iterator[tuple[Any, str]]:
        scheme, _, rest = self.uri.partition("://")
        bucket, _, key = rest.partition("/")
        with reaching(self):
            yield _client(f"{scheme}://{bucket}", frozenset(self.options.items())), key


class _Ranges(io.RawIOBase):
    """An object as a file. obstore's own reader lacks what pyarrow asks of one."""

    def __init__(self, store: Any, key: str, size: int) -> None:
        self._store, self._key, self._size, self._position = store, key, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = (0, self._position, self._size)[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        if (length := min(len(buffer), self._size - self._position)) <= 0:
            return 0
        buffer[:length] = bytes(self._store.get_range(self._key, start=self._position, length=length))
        self._position += length
        return length


@lru_cache(maxsize=16)
def _client(bucket: str, options: frozenset[tuple[str, str]]) -> Any:
    """Kept, because a new client loads certificates and opens new connections."""
    from obstore.store import from_url

    config: Any = dict(options)
    client: Any = {
        bare: config.pop(name)
        for name, _ in options
        if (bare := re.sub("^(aws|azure|google)_", "", name)).startswith(_CLIENT_OPTIONS)
    }
    return from_url(bucket, config=config, client_options=client)
