"""Makes Dagster's default event log quicker for a step that emits many events."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import dagster as dg


@contextmanager
def event_log_kept_open(context: dg.OpExecutionContext) -> Iterator[None]:
    """Dagster connects for each event, and SQLite empties its journal whenever the last connection closes.

    An idle reader of the index puts that off until the step ends. Each event is still committed at once.
    The run's own file is left alone, since the UI follows a run by watching it change.
    """
    with ExitStack() as readers:
        if path_of := getattr(context.instance.event_log_storage, "path_for_shard", None):
            with suppress(sqlite3.Error):
                uri = f"{Path(path_of('index')).resolve().as_uri()}?mode=rw"
                reader = sqlite3.connect(uri, uri=True, check_same_thread=False)
                readers.callback(reader.close)
                reader.execute("SELECT count(*) FROM sqlite_master").fetchall()
        yield
