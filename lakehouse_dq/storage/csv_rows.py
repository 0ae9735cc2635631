"""A CSV file's rows as columns of text, a block at a time. A row that could be misread is an error."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO
from itertools import chain
from typing import Any

import polars as pl

from lakehouse_dq.model.errors import StorageError
from lakehouse_dq.storage.csv_layout import Layout
from lakehouse_dq.storage.locations import Location

LONGEST_ROW = 1 << 22


class RowError(Exception):
    """Its message follows the file's name and line, and never holds a value, which may be sensitive."""

    def __init__(self, offset: int, message: str) -> None:
        super().__init__(message)
        self.offset = offset
        """Of the row's first byte, from the start of the rows."""


@dataclass(frozen=True, eq=False)
class Block:
    """Parsed rows, which another thread can turn into a frame."""

    table: Any
    file: Location
    layout: Layout

    def frame(self) -> pl.DataFrame:
        """An empty value is NULL, and a row with no values is no row."""
        rows, header = pl.DataFrame(self.table), self.layout.names
        if all(column.null_count for column in self.table.columns):
            rows = rows.filter(pl.any_horizontal(pl.all().is_not_null()))
        if all(header):
            rows.columns = header
            return rows
        names = {position: name for position, name in zip(rows.columns, header, strict=True) if name}
        if stray := [int(column.name) + 1 for column in rows if column.name not in names and column.count()]:
            raise StorageError(
                f"{self.file.uri} has values in column {stray[0]}, which the header does not name. Name it."
            )
        return rows.select(list(names)).rename(names)


def read_blocks(body: Iterable[bytes], file: Location, layout: Layout) -> Iterator[Block]:
    """At least one."""
    # A block starts with the line break before it, or Arrow could take its first character for a BOM.
    text, offset = b"\n", -1
    for piece in chain(body, [b"\n"]):
        text += piece
        end = max(text.rfind(b"\n", 1), text.rfind(b"\r", 1)) + 1
        if end and (offset < 0 or text != b"\n\n"):
            rows, end = _whole_rows(text, end, offset, layout)
            yield Block(rows, file, layout)
        cut = max(end - 1, 0)
        text, offset = text[cut:], offset + cut
        if len(text) > LONGEST_ROW + 1:
            break
    if len(text) > 1:
        raise RowError(
            offset + 1,
            "has a quote that is not closed, or is not doubled inside a value. Correct it. "
            f"A row may be {LONGEST_ROW >> 20} MB long at most.",
        )


def _whole_rows(text: bytes, end: int, offset: int, layout: Layout) -> tuple[Any, int]:
    """The rows before `end` whose quotes are sound, and where the last of them ends."""
    rows = _parsed(text, end, layout)
    # Arrow takes any quotes. Misplaced ones leave it an uneven row, or a quote or line break inside a value.
    is_in_doubt = b'"' in text and (rows is None or _holds_syntax(rows))
    if is_in_doubt and (sound := _sound_length(text[:end], layout.delimiter)) < end:
        rows, end = _parsed(text, sound, layout), sound
    if rows is None:
        raise _uneven_row(text[:end], offset, layout)
    return rows, end


def _parsed(text: bytes, end: int, layout: Layout) -> Any:
    """None if a row has too few or too many values, which Polars' own reader would not notice."""
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    positions = [str(position) for position in range(len(layout.names))]

    def on_uneven_row(row: Any) -> str:
        return "error" if row.text.strip(f" \t{layout.delimiter}") else "skip"

    try:
        return arrow_csv.read_csv(
            pa.BufferReader(memoryview(text)[:end]),
            arrow_csv.ReadOptions(column_names=positions, block_size=end + 1, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=layout.delimiter, newlines_in_values=True, invalid_row_handler=on_uneven_row
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(positions, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None


def _holds_syntax(rows: Any) -> bool:
    texts = (chunk.buffers()[-1].to_pybytes() for column in rows.columns for chunk in column.chunks)
    return any(b'"' in text or b"\n" in text or b"\r" in text for text in texts)


def _sound_length(text: bytes, delimiter: str) -> int:
    comma = rf"\x{{{ord(delimiter):x}}}"
    quoted = r'"(?:[^"]|"")*" *'
    # As a spreadsheet reads them: "Big" Joe loses its quotes, and 5" pipe keeps its own.
    partly_quoted, bare = rf'"[^"\r\n]*"[^"\r\n{comma}]*', rf'[^"\r\n{comma}][^\r\n{comma}]*'
    value = f"(?:{quoted}|{partly_quoted}|{bare})?"
    rest = pl.Series([text]).cast(pl.String).str.replace(rf"\A(?:{value}(?:{comma}{value})*[\r\n])*", "")
    return len(text) - int(rest.str.len_bytes().item())


def _uneven_row(text: bytes, offset: int, layout: Layout) -> RowError:
    stream, start = StringIO(text.decode(), newline=""), 0
    with suppress(csv.Error):
        for cells in csv.reader(iter(stream.readline, ""), delimiter=layout.delimiter):
            if any(map(str.strip, cells)) and len(cells) != len(layout.names):
                return RowError(
                    offset + len(stream.getvalue()[:start].encode()),
                    f"has {len(cells)} value(s), and the header has {len(layout.names)}. "
                    f"Put quotes around a value that holds {layout.delimiter!r}, or set `delimiter`.",
                )
            start = stream.tell()
    return RowError(
        offset + 1, f"or a line below it does not have {len(layout.names)} values. Check its quotes."
    )
